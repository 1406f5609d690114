import { KafkaError, messageOf } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import type { Clock } from "../../common/time/clock.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { type Deserialize, keepBytes } from "../deserializers.ts";
import type { Position } from "../partition/progress.ts";
import { copiesOf, copyOfRecord } from "./record-copies.ts";
import { RecordPositions } from "./record-positions.ts";

export type AnyRecord = ConsumerRecord<unknown, unknown>;

export interface Deserializers {
  readonly key: Deserialize;
  readonly value: Deserialize;
  readonly clock: Clock;
  /** Whether a copy of each record is kept as it came from the broker, as a dead letter needs. */
  readonly keepsOriginals?: boolean;
}

/** How many records of a partition an asynchronous deserializer works on at once. */
const WINDOW = 100;
/** Slow deserializers are not called for longer than this in one go, so that heartbeats still get out. */
export const DESERIALIZE_SLICE_MS = 100;
/** The window is refilled for this long. Then the records that are ready are delivered. */
const REFILL_MS = 1000;
/** Reading the clock costs as much as a fast deserializer, so after the first few records only every 16th does. */
const CLOCK_EVERY = 16;

/** Decoded records of one partition, waiting to be delivered. They become ready in order, up to the first failure. */
export class DecodedRecords {
  readonly #records: readonly AnyRecord[];
  readonly #originals: readonly ConsumerRecord[] | undefined;
  readonly #positions: RecordPositions;
  /** The position once all are delivered. */
  readonly #end: Position | undefined;
  readonly #deserializers: Deserializers;
  readonly #onDeserialized: () => void;
  // Four indexes, in ascending order.
  #delivered = 0;
  #ready = 0;
  #deserialized = 0;
  #started = 0;
  /** By index, the records that a deserializer is still working on, or has failed on. */
  #unsettled: Map<number, KafkaError | "pending"> | undefined;
  /** The records that were started before a failure was dealt with. Its cause, such as an outage, may be over by now. */
  #outdated: { from: number; readonly to: number } | undefined;
  /** Calls overlap only while they really wait. If they compute, a full window would block the event loop for long. */
  #window = 1;
  /** How many turns of the event loop have been seen while calls were pending. */
  #loopTurns = 0;
  #isAwaitingLoopTurn = false;
  #sliceEndsAt = 0;
  #refillUntil = 0;
  #isAbandoned = false;

  /** `onDeserialized` is called when asynchronous deserializers have finished, or one has failed. */
  constructor(
    records: readonly ConsumerRecord[],
    end: Position | undefined,
    deserializers: Deserializers,
    onDeserialized: () => void,
  ) {
    this.#records = records;
    if (deserializers.keepsOriginals) this.#originals = copiesOf(records);
    this.#positions = new RecordPositions(records);
    this.#end = end;
    this.#deserializers = deserializers;
    this.#onDeserialized = onDeserialized;
    if (deserializers.key === keepBytes && deserializers.value === keepBytes)
      this.#ready = this.#deserialized = this.#started = records.length;
  }

  get readyCount(): number {
    return this.#ready - this.#delivered;
  }

  get deliveredCount(): number {
    return this.#delivered;
  }

  get isUsedUp(): boolean {
    return this.#delivered === this.#records.length;
  }

  /** The first record that an asynchronous deserializer has not answered for. */
  get awaited(): AnyRecord | undefined {
    return this.#unsettled?.get(this.#deserialized) === "pending" ? this.#records[this.#deserialized] : undefined;
  }

  /** Whether records in front of the awaited one are deserialized, and held back for it. */
  get hasPrefix(): boolean {
    return this.#ready < this.#deserialized;
  }

  /** Why the next record to deliver would not deserialize. */
  get failure(): KafkaError | undefined {
    const outcome = this.#unsettled?.get(this.#delivered);
    return outcome === "pending" ? undefined : outcome;
  }

  /** The position after the records delivered so far. */
  get position(): Position | undefined {
    return this.isUsedUp ? this.#end : this.#positions.after(this.#delivered - 1);
  }

  /** How many of the undelivered records lie before `offset`; Infinity if all of them do. */
  countBefore(offset: bigint): number {
    const count = this.#records.findLastIndex((_, at) => this.#positions.offsetAt(at) < offset) + 1;
    return count === this.#records.length ? Infinity : Math.max(0, count - this.#delivered);
  }

  /** Whether a record is ready that moves the position by exactly one. The last may move it further. */
  get isNextOneStep(): boolean {
    const next = this.#delivered;
    return next > 0 && next < this.#ready && next + 1 < this.#records.length && this.#positions.areConsecutive;
  }

  takeOne(): AnyRecord {
    return this.#records[this.#delivered++] as AnyRecord;
  }

  take(count: number): AnyRecord[] {
    this.#delivered += count;
    return this.#records.slice(this.#delivered - count, this.#delivered);
  }

  /** The offsets of the last `count` records that were taken. */
  takenOffsets(count: number): bigint[] {
    return Array.from({ length: count }, (_, at) => this.#positions.offsetAt(this.#delivered - count + at));
  }

  /** Where the last `count` records that were taken begin. */
  startOfTaken(count: number): Position {
    return this.#positions.at(this.#delivered - count);
  }

  /** With `keepsOriginals`, the record that was taken last, as it came from the broker. */
  get lastOriginal(): ConsumerRecord | undefined {
    return this.#originals?.[this.#delivered - 1];
  }

  /** Like `lastOriginal`, for the record that would be taken next. */
  get nextOriginal(): ConsumerRecord | undefined {
    return this.#originals?.[this.#delivered];
  }

  /** The last `count` records that were taken will be the next ones again. */
  putBack(count: number): void {
    this.#delivered -= count;
  }

  /** Starts the deserializers on as many records as it can. A record whose failure was cleared is tried again. */
  deserialize(): void {
    if (this.#deserialized === this.#records.length || this.#unsettled?.has(this.#deserialized)) return;
    const now = this.#deserializers.clock.now();
    this.#refillUntil = now + REFILL_MS;
    this.#sliceEndsAt = now + DESERIALIZE_SLICE_MS;
    if (this.#deserialized < this.#started) this.#convert(this.#deserialized, "key", undefined);
    this.#fillWindow();
    this.#advance();
  }

  /** Stops waiting for the awaited record before delivering the ones in front of it. */
  releasePrefix(): void {
    this.#ready = this.#deserialized;
  }

  /** The next `deserialize` tries the failed record again. */
  clearFailure(): void {
    if (!this.failure) return;
    this.#unsettled?.delete(this.#delivered);
    this.#outdated = { from: this.#delivered + 1, to: this.#started };
  }

  /** Counts the failed record as ready, raw, so that it can be taken and skipped. */
  acceptFailure(): void {
    this.clearFailure();
    this.#advance();
    this.releasePrefix();
  }

  /** Calls no more deserializers. */
  abandon(): void {
    this.#isAbandoned = true;
  }

  #fillWindow(): void {
    const first = this.#started;
    const { clock } = this.#deserializers;
    while (this.#started < this.#records.length && !this.#isAbandoned && (this.#unsettled?.size ?? 0) < this.#window) {
      const at = this.#started++;
      this.#convert(at, "key", undefined);
      if (this.#unsettled?.get(at) instanceof KafkaError) return;
      const count = this.#started - first;
      if ((count < 3 || count % CLOCK_EVERY === 0) && clock.now() >= this.#sliceEndsAt) return;
    }
  }

  /** Records become ready together, once none is awaited, so that a batch is not split into single records. */
  #advance(): void {
    if (!this.#unsettled) this.#deserialized = this.#started;
    for (; this.#deserialized < this.#started; this.#deserialized++) {
      this.#retryIfOutdated(this.#deserialized);
      if (this.#unsettled?.has(this.#deserialized)) break;
    }
    if (!this.awaited) this.#ready = this.#deserialized;
  }

  #retryIfOutdated(at: number): void {
    const outdated = this.#outdated;
    if (!outdated || at < outdated.from || at >= outdated.to || this.#isAbandoned) return;
    if (!(this.#unsettled?.get(at) instanceof KafkaError)) return;
    outdated.from = at + 1;
    this.#unsettled?.delete(at);
    this.#convert(at, "key", undefined);
  }

  #convert(at: number, part: "key" | "value", key: unknown): void {
    const record = this.#records[at] as ConsumerRecord;
    const bytes = record[part];
    let result: unknown = null;
    try {
      if (bytes !== null) result = this.#deserializers[part](bytes, { topic: record.topic, headers: record.headers });
    } catch (error) {
      this.#markUnsettled(at, deserializationError(record, part, error));
      return;
    }
    if (isThenable(result)) this.#await(at, part, key, result);
    else this.#converted(at, part, key, result);
  }

  #await(at: number, part: "key" | "value", key: unknown, result: PromiseLike<unknown>): void {
    this.#markUnsettled(at, "pending");
    this.#awaitLoopTurn();
    const startedInTurn = this.#loopTurns;
    const settle = (step: () => void) => {
      if (this.#isAbandoned) return;
      this.#unsettled?.delete(at);
      step();
      this.#refill(this.#loopTurns > startedInTurn);
      // A record whose failure was cleared has to wait for `deserialize`, and must not be counted as done.
      if (at !== this.#deserialized) return;
      this.#advance();
      if (!this.awaited) this.#onDeserialized();
    };
    // A thenable of the user's may call back at once, and a promise never does.
    Promise.resolve(result).then(
      (value) => settle(() => this.#converted(at, part, key, value)),
      (error) =>
        settle(() => this.#markUnsettled(at, deserializationError(this.#records[at] as ConsumerRecord, part, error))),
    );
  }

  #awaitLoopTurn(): void {
    if (this.#isAwaitingLoopTurn) return;
    this.#isAwaitingLoopTurn = true;
    void this.#deserializers.clock.nextTurn().then(() => {
      this.#isAwaitingLoopTurn = false;
      this.#loopTurns++;
      if (this.awaited) this.#refill(true);
      // The caller's own code may have used up the slice. Each read would then get only a record or two.
      else if (this.readyCount > 0 && !this.#unsettled?.size) this.deserialize();
    });
  }

  #refill(hasWaited: boolean): void {
    const now = this.#deserializers.clock.now();
    this.#window = hasWaited ? WINDOW : 1;
    if (hasWaited) this.#sliceEndsAt = now + DESERIALIZE_SLICE_MS;
    if (now < Math.min(this.#sliceEndsAt, this.#refillUntil)) this.#fillWindow();
  }

  #converted(at: number, part: "key" | "value", key: unknown, result: unknown): void {
    if (part === "key") {
      this.#convert(at, "value", result);
      return;
    }
    // The record is changed only once both parts are good, so that one that fails is still raw.
    const writable: { key: unknown; value: unknown } = this.#records[at] as AnyRecord;
    writable.key = key;
    writable.value = result;
  }

  #markUnsettled(at: number, outcome: KafkaError | "pending"): void {
    this.#unsettled ??= new Map();
    this.#unsettled.set(at, outcome);
  }
}

/** Deserializes one record in place, and gives the failure if there is one. It gives a promise only if it has to wait. */
export function deserializeAlone(
  record: ConsumerRecord,
  deserializers: Deserializers,
): KafkaError | undefined | Promise<KafkaError | undefined> {
  let resolve: (failure: KafkaError | undefined) => void;
  const decoded = new DecodedRecords([record], undefined, deserializers, () => resolve(decoded.failure));
  decoded.deserialize();
  return decoded.awaited ? new Promise((settle) => (resolve = settle)) : decoded.failure;
}

function deserializationError(record: ConsumerRecord, part: "key" | "value", cause: unknown): KafkaError {
  const { topic, partition, offset } = record;
  const message =
    `Cannot deserialize the ${part} of ${nameOf(record)} at offset ${offset}: ${messageOf(cause)}. ` +
    `Check ${part}.deserializer, or seek to ${offset + 1n} to skip the record.`;
  // A copy, since another try may yet deserialize the original.
  const raw = copyOfRecord(record);
  const error = new KafkaError("DESERIALIZATION_FAILED", message, { topic, partition, offset, record: raw, cause });
  failedParts.set(error, part);
  return error;
}

const failedParts = new WeakMap<object, "key" | "value">();

/** Which deserializer this is the failure of. Undefined for any other error. */
export function failedPartOf(error: unknown): "key" | "value" | undefined {
  return failedParts.get(error as object);
}
