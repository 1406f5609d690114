const WINDOW_MS = 30_000;

/** A total and its recent rate. Adding reads no clock: `sample` is called often enough by background work. */
export class Meter {
  #total = 0;
  #older: { time: number; total: number };
  #newer: { time: number; total: number };

  constructor(now: number) {
    this.#older = { time: now, total: 0 };
    this.#newer = this.#older;
  }

  add(amount: number): void {
    this.#total += amount;
  }

  sample(now: number): void {
    if (now - this.#newer.time < WINDOW_MS) return;
    this.#older = this.#newer;
    this.#newer = { time: now, total: this.#total };
  }

  read(now: number): { total: number; perSecond: number } {
    this.sample(now);
    const seconds = (now - this.#older.time) / 1000;
    return { total: this.#total, perSecond: seconds > 0 ? (this.#total - this.#older.total) / seconds : 0 };
  }
}
