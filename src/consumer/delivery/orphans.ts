import { Alarm } from "../../common/time/clock.ts";
import type { DeliveryParts } from "./job.ts";
import type { Work } from "./poll-loop.ts";

/**
 * The handlers whose partition is lost or gone. A rebalance waits for each, for `max.poll.interval.ms` at most. It then
 * counts as hung: one that never returns must not keep the consumer out of its group, unless no other handler could run.
 */
export class Orphans<Key, Handler extends Work> {
  readonly #parts: DeliveryParts;
  readonly #concurrency: number;
  readonly #onHung: (handler: Handler) => void;
  readonly #awaited = new Map<Key, Handler>();
  readonly #hung = new Map<Key, Handler>();
  readonly #alarm: Alarm;

  constructor(parts: DeliveryParts, concurrency: number, onHung: (handler: Handler) => void) {
    this.#parts = parts;
    this.#concurrency = concurrency;
    this.#onHung = onHung;
    this.#alarm = new Alarm(parts.cluster.context.clock, () => this.#giveUpOnOverdue());
  }

  /** Whether a rebalance must wait. */
  get isAnyAwaited(): boolean {
    return this.#awaited.size > 0;
  }

  /** Each keeps its slot of `concurrency`. */
  get hung(): ReadonlyMap<Key, Handler> {
    return this.#hung;
  }

  has(key: Key): boolean {
    return this.#awaited.has(key) || this.#hung.has(key);
  }

  add(key: Key, handler: Handler): void {
    this.#awaited.set(key, handler);
    this.#alarm.set(-Infinity);
  }

  /** The handler has ended. It need not be an orphan. */
  delete(key: Key, handler: Handler): void {
    if (this.#awaited.get(key) === handler) this.#awaited.delete(key);
    if (this.#hung.get(key) === handler) this.#hung.delete(key);
  }

  close(): void {
    this.#alarm.clear();
  }

  #giveUpOnOverdue(): void {
    const { cluster, pollLoop } = this.#parts;
    const { clock, settings } = cluster.context;
    let nextAt = Infinity;
    for (const [key, handler] of this.#awaited) {
      const dueAt = handler.workingSince + settings["max.poll.interval.ms"];
      if (dueAt > clock.now()) {
        nextAt = Math.min(nextAt, dueAt);
      } else if (this.#hung.size + 1 < this.#concurrency) {
        this.#awaited.delete(key);
        this.#hung.set(key, handler);
        this.#onHung(handler);
        pollLoop.notify();
      }
    }
    this.#alarm.set(nextAt);
  }
}
