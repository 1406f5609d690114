import { Alarm, type Clock } from "./clock.ts";
import { inMicrotask } from "./microtask.ts";

/** A piece of background work. It owns no timer: it is told the time, and looks at the state to see what is due. */
export interface Manager {
  /** Starts what is due, and gives the time at which it next wants to look, or Infinity. */
  advance(now: number): number;
}

/** Runs a client's managers, in order, when something has changed or their time has come. Nothing else spins. */
export class Scheduler {
  readonly #clock: Clock;
  readonly #alarm: Alarm;
  readonly #managers = new Set<Manager>();
  #state: "new" | "running" | "stopped" = "new";
  #nextAt = Infinity;
  #woken = false;
  #wakingNextTurn = false;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#alarm = new Alarm(clock, () => this.run());
  }

  get isRunning(): boolean {
    return this.#state === "running";
  }

  add(manager: Manager): void {
    this.#managers.add(manager);
  }

  remove(manager: Manager): void {
    this.#managers.delete(manager);
  }

  /** Until this is called, the client does no I/O of its own accord. */
  start(): void {
    if (this.#state !== "new") return;
    this.#state = "running";
    this.wake();
  }

  stop(): void {
    this.#state = "stopped";
    this.#alarm.clear();
  }

  /** Runs the managers once the current code has finished, however many times it is called. */
  wake(): void {
    if (this.#woken) return;
    this.#woken = true;
    inMicrotask(() => {
      this.#woken = false;
      this.run();
    });
  }

  /** Like `wake`, for news that comes in a stream of promises and is best looked at together. */
  wakeNextTurn(): void {
    if (this.#wakingNextTurn || this.#state !== "running") return;
    this.#wakingNextTurn = true;
    void this.#clock.nextTurn().then(() => {
      this.#wakingNextTurn = false;
      this.run();
    });
  }

  /** For code that has kept the event loop to itself, and so the timer from firing. */
  runIfDue(): void {
    if (this.#clock.now() >= this.#nextAt) this.run();
  }

  run(): void {
    if (this.#state !== "running") return;
    const now = this.#clock.now();
    let next = Infinity;
    for (const manager of this.#managers) next = Math.min(next, manager.advance(now));
    this.#nextAt = next;
    if (this.#state === "running") this.#alarm.set(next);
  }
}
