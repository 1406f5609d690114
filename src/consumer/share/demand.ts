import type { Clock } from "../../common/time/clock.ts";
import type { AcquireMode, ShareSettings } from "./config.ts";

/** A record that will start within this time counts as one that can be started. */
const PROMPT_MS = 50;
/** The weight of a new sample in the means. */
const WEIGHT = 1 / 8;

/** For a caller who takes records one at a time: the next fetch goes while the last one's are waiting, and is full. */
export const TWO_FETCHES = 2;

/** A style of reading, as far as fetching needs to know it. */
export interface Reader {
  /** How many full fetches may be acquired ahead. */
  readonly fetchesAhead: number;
  readonly mode: AcquireMode;
  /** How many records it could start now. Undefined while it is not reading, or has been busy for long. */
  freeSlots(now: number): number | undefined;
}

/**
 * How many records may be acquired: one for each free handler. Handlers that are quicker than a fetch would mostly wait
 * for the broker, so they also get what they will start within a moment.
 */
export class Demand {
  readonly #settings: ShareSettings;
  readonly #clock: Clock;
  #reader: Reader | undefined;
  /** How many records in a row were quick. The lookahead grows only with this evidence. */
  #streak = 0;
  #meanMs = 0;
  /** Handlers that only compute work on one record at a time, whatever the concurrency. */
  #meanParallel = 0;
  #activeAt = 0;

  constructor(settings: ShareSettings, clock: Clock) {
    this.#settings = settings;
    this.#clock = clock;
  }

  get mode(): AcquireMode {
    return this.#settings["share.acquire.mode"] ?? this.#reader?.mode ?? "record_limit";
  }

  follow(reader: Reader): void {
    if (reader !== this.#reader) this.#streak = 0;
    this.#reader = reader;
    this.#activeAt = this.#clock.now();
  }

  /** Nothing is acquired ahead until records have been finished quickly again. */
  distrust(): void {
    this.#streak = 0;
  }

  /** The caller has finished `count` records that it got together at `startedAt`. It was at work on `parallel`. */
  observe(startedAt: number, count: number, parallel: number): void {
    this.#activeAt = this.#clock.now();
    const durationMs = this.#activeAt - startedAt;
    const weight = this.#streak === 0 ? 1 : WEIGHT;
    this.#meanMs += (durationMs - this.#meanMs) * weight;
    this.#meanParallel += (parallel - this.#meanParallel) * weight;
    this.#streak = durationMs < PROMPT_MS ? this.#streak + count : 0;
  }

  /** Whether the caller has neither finished nor wanted a record for `max.poll.interval.ms`. */
  isStalled(now: number): boolean {
    if (this.#reader?.freeSlots(now)) this.#activeAt = now;
    return now >= this.#activeAt + this.#settings["max.poll.interval.ms"];
  }

  /**
   * What to ask for. A broker is slower when it has to stop within a batch, so it may give whole ones to a caller who
   * would start them promptly. `batchSize` is the most records that one has had.
   */
  at(now: number, batchSize: number): { readonly count: number; readonly mode: AcquireMode } {
    const free = this.#reader?.freeSlots(now);
    const maxAhead = (this.#reader?.fetchesAhead ?? 0) * this.#settings["max.poll.records"];
    const mayRoundUp = this.mode === "record_limit" && this.#settings["share.acquire.mode"] === null;
    const isWhole = mayRoundUp && this.#promptCount >= maxAhead + 2 * batchSize;
    // One batch more is asked for, or the excess of each fetch would shrink the next.
    const ahead = isWhole ? maxAhead + batchSize : Math.min(this.#promptCount, maxAhead);
    return { count: free === undefined ? 0 : free + ahead, mode: isWhole ? "batch_optimized" : this.mode };
  }

  /** How many more records would be started promptly. */
  get #promptCount(): number {
    return this.#streak && Math.min(this.#streak, Math.floor((this.#meanParallel * PROMPT_MS) / this.#meanMs));
  }
}

export function isPrompt(durationMs: number): boolean {
  return durationMs < PROMPT_MS;
}
