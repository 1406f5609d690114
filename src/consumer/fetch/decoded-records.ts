import { KafkaError, messageOf } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { type DeserializerFunction, keepBytes } from "../deserializers.ts";
import type { Position } from "../partition/progress.ts";

export type AnyRecord = ConsumerRecord<unknown, unknown>;

export interface Deserializers {
  readonly key: DeserializerFunction<unknown>;
  readonly value: DeserializerFunction<unknown>;
  /** Called when an asynchronous deserializer has settled. */
  readonly onProgress: () => void;
}

/** Records that are decoded and waiting to be handed over. They are deserialized in order, up to the first failure. */
export class DecodedRecords {
  readonly records: readonly AnyRecord[];
  /** The position once all are handed over. */
  readonly end: Position | undefined;
  /** The index of the next to hand over. */
  next = 0;
  failure: KafkaError | undefined;
  isDeserializing = false;
  readonly #deserializers: Deserializers;
  #deserialized: number;

  constructor(records: readonly ConsumerRecord[], end: Position | undefined, deserializers: Deserializers) {
    this.records = records;
    this.end = end;
    this.#deserializers = deserializers;
    this.#deserialized = deserializers.key === keepBytes && deserializers.value === keepBytes ? records.length : 0;
  }

  get ready(): number {
    return this.#deserialized - this.next;
  }

  /** The record that an asynchronous deserializer is working on. */
  get awaitedRecord(): AnyRecord | undefined {
    return this.isDeserializing ? this.records[this.#deserialized] : undefined;
  }

  get isUsedUp(): boolean {
    return this.next === this.records.length;
  }

  /** Goes as far as it can at once; a promise from a deserializer carries it on from there. */
  deserialize(): void {
    while (this.#deserialized < this.records.length && !this.isDeserializing && !this.failure) {
      const record = this.records[this.#deserialized] as ConsumerRecord;
      this.#convert(record, "key", undefined);
    }
  }

  /** Counts the record that failed as ready, raw, so that it can be passed over. */
  skipFailure(): void {
    this.failure = undefined;
    this.#deserialized++;
  }

  /** Calls no more deserializers. */
  abandon(): void {
    this.#deserialized = Infinity;
  }

  #convert(record: ConsumerRecord, part: "key" | "value", key: unknown): void {
    const bytes = record[part];
    let result: unknown = null;
    try {
      if (bytes !== null) result = this.#deserializers[part](bytes, { topic: record.topic, headers: record.headers });
    } catch (error) {
      this.#fail(record, part, error);
      return;
    }
    if (!isThenable(result)) {
      this.#converted(record, part, key, result);
      return;
    }
    this.isDeserializing = true;
    const settle = (step: () => void) => {
      this.isDeserializing = false;
      step();
      this.deserialize();
      this.#deserializers.onProgress();
    };
    result.then(
      (value) => settle(() => this.#converted(record, part, key, value)),
      (error) => settle(() => this.#fail(record, part, error)),
    );
  }

  #converted(record: ConsumerRecord, part: "key" | "value", key: unknown, result: unknown): void {
    if (part === "key") {
      this.#convert(record, "value", result);
      return;
    }
    // Changed only once both parts are good, so that a record that fails is still whole.
    const writable: { key: unknown; value: unknown } = record;
    writable.key = key;
    writable.value = result;
    this.#deserialized++;
  }

  #fail(record: ConsumerRecord, part: "key" | "value", cause: unknown): void {
    const { topic, partition, offset } = record;
    const message =
      `Cannot deserialize the ${part} of ${nameOf(record)} at offset ${offset}: ${messageOf(cause)}. ` +
      `Check ${part}.deserializer, or seek to ${offset + 1n} to pass over the record.`;
    // A copy, since another try may yet deserialize the original.
    const raw = Object.assign(Object.create(Object.getPrototypeOf(record)), record);
    this.failure = new KafkaError("DESERIALIZATION_FAILED", message, { topic, partition, offset, record: raw, cause });
  }
}
