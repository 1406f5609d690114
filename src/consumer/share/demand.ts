import type { Clock } from "../../common/time/clock.ts";
import type { AcquireMode, ShareSettings } from "./config.ts";

/** A record that will start within this time counts as one that can be started. */
const PROMPT_MS = 50;
/** The weight of a new sample in the mean duration. */
const WEIGHT = 1 / 8;

/** A style of reading, as far as fetching needs to know it. */
export interface Reader {
  /** How many records the caller works on at once. */
  readonly slots: number;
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

  /** The caller has finished `count` records that it got together at `startedAt`. */
  observe(startedAt: number, count: number): void {
    this.#activeAt = this.#clock.now();
    const durationMs = this.#activeAt - startedAt;
    this.#meanMs = this.#streak === 0 ? durationMs : this.#meanMs + (durationMs - this.#meanMs) * WEIGHT;
    this.#streak = durationMs < PROMPT_MS ? this.#streak + count : 0;
  }

  /** Whether the caller has neither finished nor wanted a record for `max.poll.interval.ms`. */
  isStalled(now: number): boolean {
    if (this.#reader?.freeSlots(now)) this.#activeAt = now;
    return now >= this.#activeAt + this.#settings["max.poll.interval.ms"];
  }

  at(now: number): number {
    const free = this.#reader?.freeSlots(now);
    if (!this.#reader || free === undefined) return 0;
    const rounds = Math.floor(PROMPT_MS / this.#meanMs);
    return free + Math.min(this.#streak, this.#reader.slots * rounds, this.#settings["max.poll.records"]);
  }
}

export function isPrompt(durationMs: number): boolean {
  return durationMs < PROMPT_MS;
}
