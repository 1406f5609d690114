import type { Clock } from "../../src/common/time/clock.ts";
import type { ManualClock } from "../support/manual-clock.ts";

/** More readings of the clock than this in one event, with no work between them, can only be a loop of promises, which would never yield. */
const MAX_READINGS = 20_000;

/** The event loop of one consumer's process, which can stall or die while the rest of the world goes on. */
export class Process {
  /** The consumer's timers that are set, and how many have fired. */
  readonly timers = { pending: 0, fired: 0 };
  isDead = false;
  readonly #worldClock: ManualClock;
  /** While stalled or blocked: what is left of this turn of the loop, and what has come due for the next. */
  #backlog: Record<"turn" | "timers" | "input", (() => void)[]> | undefined;
  #blockedUntil = 0;
  #cancelCatchUp = () => {};
  #readings = { step: 0, count: 0 };

  readonly clock: Clock = {
    now: () => {
      const { fired: steps } = this.#worldClock;
      if (this.#readings.step !== steps) this.#readings = { step: steps, count: 0 };
      if (++this.#readings.count > MAX_READINGS) throw new Error("A loop of promises never lets time pass.");
      return this.now;
    },
    wallTime: () => 1_700_000_000_000 + Math.floor(this.now),
    after: (delayMs, callback) => {
      let isPending = true;
      const end = () => {
        if (isPending) this.timers.pending--;
        isPending = false;
      };
      this.timers.pending++;
      const cancel = this.#after(delayMs, () =>
        this.#enter("timers", () => {
          if (!isPending) return;
          end();
          this.timers.fired++;
          callback();
        }),
      );
      return () => {
        end();
        cancel();
      };
    },
    nextTurn: () => new Promise((resolve) => this.#after(0, () => this.receive(resolve))),
  };

  constructor(worldClock: ManualClock) {
    this.#worldClock = worldClock;
  }

  /** Ahead of the world's clock while synchronous code is running: see `block`. */
  get now() {
    return Math.max(this.#worldClock.now(), this.#blockedUntil);
  }

  get isStalled() {
    return this.#backlog !== undefined;
  }

  /** For the application, whose timers are not the consumer's to clear. */
  sleep(ms: number) {
    return new Promise<void>((resolve) => this.#after(ms, () => this.#enter("timers", resolve)));
  }

  /** Something from outside: bytes on a socket, or a signal. */
  receive(run: () => void) {
    this.#enter("input", run);
  }

  /** Nothing runs for `ms`. Then the code that awaits this goes on, then the timers, and last the input, as in Node. */
  stall(ms: number) {
    return new Promise<void>((resolve) => {
      this.#holdUntil(this.now + ms);
      this.#backlog.turn.unshift(resolve);
    });
  }

  /**
   * Synchronous work. The process's clock runs ahead, and its promises go on at once. What they send leaves at that
   * later time, and no timer or input gets in until the world has caught up.
   */
  block(ms: number) {
    this.#blockedUntil = this.now + ms;
    this.#readings.count = 0;
    if (!this.#backlog) this.#holdUntil(this.#blockedUntil);
  }

  #holdUntil(time: number) {
    this.#backlog ??= { turn: [], timers: [], input: [] };
    this.#cancelCatchUp();
    this.#cancelCatchUp = this.#worldClock.at(time, () => this.#catchUp());
  }

  #catchUp() {
    if (this.#blockedUntil > this.#worldClock.now()) return this.#holdUntil(this.#blockedUntil);
    const { turn, timers, input } = this.#backlog;
    if (turn.length === 0) turn.push(...timers.splice(0), ...input.splice(0));
    const next = turn.shift();
    if (next) this.#holdUntil(this.now);
    else this.#backlog = undefined;
    if (!this.isDead) next?.();
  }

  #after(ms: number, run: () => void) {
    return this.#worldClock.at(this.now + ms, run);
  }

  #enter(kind: "timers" | "input", run: () => void) {
    if (this.#backlog) this.#backlog[kind].push(run);
    else if (!this.isDead) run();
  }
}
