/** The only source of chance in a simulation, so that a seed gives the same run every time. */
export class Random {
  #count: number;

  constructor(seed: number) {
    this.#count = Math.imul(seed, 0x2545f491);
  }

  /** From 0 up to 1: a counter, scrambled. */
  next = () => {
    this.#count = (this.#count + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#count ^ (this.#count >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };

  chance(probability: number) {
    return this.next() < probability;
  }

  /** A whole number, with both ends included. */
  between(low: number, high: number) {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }
}
