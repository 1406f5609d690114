import type { Clock } from "../../src/common/time/clock.ts";

/** Node runs a tick that a microtask has queued only when no microtasks are left. */
const drainMicrotasks = () => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/** One order of events for the brokers and every consumer. Time moves only from one event to the next. */
export class Timeline {
  now = 0;
  /** How many events have run. */
  steps = 0;
  /** The latest first; of those due together, the one added last. */
  readonly #events: { at: number; run: (() => void) | undefined }[] = [];

  after(delayMs: number, run: () => void) {
    const event = { at: this.now + delayMs, run };
    let index = this.#events.length;
    while (index > 0 && this.#events[index - 1].at <= event.at) index--;
    this.#events.splice(index, 0, event);
    return () => {
      event.run = undefined;
    };
  }

  /** Runs events, each with all the promises that follow from it, until `isDone` or for `ms`. Gives `isDone`'s answer. */
  async run(ms: number, isDone: () => unknown = () => false) {
    const end = this.now + ms;
    await drainMicrotasks();
    while (!isDone()) {
      while (this.#events.length > 0 && !this.#events.at(-1).run) this.#events.pop();
      if (!(this.#events.at(-1)?.at <= end)) {
        this.now = end;
        return false;
      }
      const { at, run } = this.#events.pop();
      this.now = at;
      this.steps++;
      run();
      await drainMicrotasks();
    }
    return true;
  }
}

/** More readings of the clock than this in one event can only be a loop of promises, which would never yield. */
const MAX_READINGS = 20_000;

/** The event loop of one consumer's process, which can stall or die while the rest of the world goes on. */
export class Process {
  /** The consumer's timers that are set, and how many have fired. */
  readonly timers = { pending: 0, fired: 0 };
  isDead = false;
  readonly #timeline: Timeline;
  /** While stalled, what has come due. */
  #backlog: { timers: (() => void)[]; input: (() => void)[] } | undefined;
  #cancelCatchUp = () => {};
  #readings = { step: 0, count: 0 };

  readonly clock: Clock = {
    now: () => {
      const { steps, now } = this.#timeline;
      if (this.#readings.step !== steps) this.#readings = { step: steps, count: 0 };
      if (++this.#readings.count > MAX_READINGS) throw new Error("A loop of promises never lets time pass.");
      return now;
    },
    wallTime: () => 1_700_000_000_000 + this.#timeline.now,
    after: (delayMs, callback) => {
      let isPending = true;
      const end = () => {
        if (isPending) this.timers.pending--;
        isPending = false;
      };
      this.timers.pending++;
      const cancel = this.#timeline.after(delayMs, () =>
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
    nextTurn: () => new Promise((resolve) => this.#timeline.after(0, () => this.receive(resolve))),
  };

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  get isStalled() {
    return this.#backlog !== undefined;
  }

  /** For the application, whose timers are not the consumer's to clear. */
  sleep(ms: number) {
    return new Promise<void>((resolve) => this.#timeline.after(ms, () => this.#enter("timers", resolve)));
  }

  /** Something from outside: bytes on a socket, or a signal. */
  receive(run: () => void) {
    this.#enter("input", run);
  }

  /** Nothing runs for `ms`. Then the code that awaits this goes on, then the timers, and last the input, as in Node. */
  stall(ms: number) {
    return new Promise<void>((resolve) => {
      this.#backlog ??= { timers: [], input: [] };
      this.#backlog.timers.unshift(resolve);
      this.#cancelCatchUp();
      this.#catchUpAfter(ms);
    });
  }

  #catchUpAfter(ms: number) {
    this.#cancelCatchUp = this.#timeline.after(ms, () => {
      const next = this.#backlog.timers.shift() ?? this.#backlog.input.shift();
      if (next) this.#catchUpAfter(0);
      else this.#backlog = undefined;
      if (!this.isDead) next?.();
    });
  }

  #enter(kind: "timers" | "input", run: () => void) {
    if (this.#backlog) this.#backlog[kind].push(run);
    else if (!this.isDead) run();
  }
}
