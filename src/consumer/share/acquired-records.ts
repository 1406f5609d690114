import { KafkaError, messageOf } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { Batch, BatchOptions } from "../../protocol/records/batch.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { RecordSet } from "../../protocol/records/record-set.ts";
import { HEADER_BYTES, RECORD_BYTES } from "../fetch/completed-fetch.ts";
import { DecodedRecords, type Deserializers, deserializeAlone, failedPartOf } from "../fetch/decoded-records.ts";
import type { Lease } from "../fetch/fetch-memory.ts";
import { type Acquisition, GAP, type Lock, RELEASE } from "./acquisition.ts";
import type { ShareRecord } from "./types.ts";

/** So many records are decoded at a time, so that they die young. */
const DECODE_COUNT = 500;

export type AnyShareRecord = ShareRecord<unknown, unknown>;

/** A record in the caller's hands. With a `failure`, it would not deserialize, and is raw. */
export interface Delivery {
  readonly record: AnyShareRecord;
  readonly lock: Lock;
  readonly failure: KafkaError | undefined;
}

export interface DecodingParts {
  readonly deserializers: Deserializers;
  /** The most to decode at a time, beyond one batch. */
  readonly maxBytes: number;
  mayDecode(): boolean;
  account(deltaBytes: number): void;
  onBatch(offsetCount: number): void;
  onDeserialized(): void;
  report(error: unknown): void;
}

/** The bytes of one acquisition. A broker sends whole batches, of which only the acquired records are delivered. */
export class AcquiredRecords {
  readonly acquisition: Acquisition;
  readonly #parts: DecodingParts;
  readonly #set: RecordSet;
  readonly #broker: string;
  #lease: Lease | undefined;
  #batch: Batch | undefined;
  #decoded: DecodedRecords | undefined;
  #decodedBytes = 0;
  #locks: Lock[] = [];

  constructor(
    acquisition: Acquisition,
    data: { bytes: Uint8Array; lease: Lease | undefined; options: BatchOptions; broker: string },
    parts: DecodingParts,
  ) {
    this.acquisition = acquisition;
    this.#parts = parts;
    this.#set = new RecordSet(data.bytes, data.options);
    this.#lease = data.lease;
    this.#broker = data.broker;
  }

  /** Decodes and deserializes as needed. Says whether `take` has a record. */
  prepare(): boolean {
    while (this.acquisition.waitingCount > 0) {
      const decoded = this.#decoded;
      if (!decoded || decoded.isUsedUp) {
        this.#setDecodedBytes(0);
        if (!this.#parts.mayDecode()) return false;
        this.#decode();
        continue;
      }
      if (decoded.readyCount === 0 && !decoded.failure) {
        decoded.deserialize();
        decoded.releasePrefix();
        if (decoded.readyCount === 0 && !decoded.failure) return false;
      }
      if (this.#locks[decoded.deliveredCount]?.state === "waiting") return true;
      // It was given back.
      if (decoded.readyCount === 0) decoded.acceptFailure();
      decoded.takeOne();
    }
    return false;
  }

  /** Whether the record that `take` would give failed to deserialize. */
  get isNextFailed(): boolean {
    return this.#decoded?.readyCount === 0;
  }

  take(now: number): Delivery {
    const decoded = this.#decoded as DecodedRecords;
    const lock = this.#locks[decoded.deliveredCount] as Lock;
    const failure = decoded.readyCount === 0 ? decoded.failure : undefined;
    if (failure) decoded.acceptFailure();
    const record = decoded.takeOne() as AnyShareRecord;
    this.acquisition.deliver(lock, now);
    return { record, lock, failure: failure && deserializationError(failure, record) };
  }

  close(): void {
    this.#decoded?.abandon();
    this.#setDecodedBytes(0);
    this.#releaseFrame();
  }

  #decode(): void {
    const { acquisition } = this;
    const records: ConsumerRecord[] = [];
    let bytes = 0;
    this.#locks = [];
    try {
      while (acquisition.nextUndecoded !== undefined && records.length < DECODE_COUNT && bytes < this.#parts.maxBytes)
        bytes += this.#decodeSome(records);
    } catch (error) {
      // Nothing in a damaged batch can be trusted, not even where it ends. Another broker or client may read it.
      this.#parts.report(this.#explain(error));
      acquisition.skipTo(undefined, RELEASE);
    }
    if (acquisition.nextUndecoded === undefined) this.#releaseFrame();
    this.#setDecodedBytes(bytes);
    this.#decoded = new DecodedRecords(records, undefined, this.#parts.deserializers, this.#parts.onDeserialized);
  }

  /** Appends the acquired records of a batch, or of a part of one. Gives the bytes that they keep alive. */
  #decodeSome(records: ConsumerRecord[]): number {
    const { acquisition } = this;
    const batch = this.#batch ?? this.#set.next();
    if (!batch) {
      // Only a batch can show that an offset has no record.
      acquisition.skipTo(undefined, RELEASE);
      return 0;
    }
    const [countBefore, headersBefore] = [records.length, batch.headersRead];
    const read: ConsumerRecord[] = [];
    const isSkipped = batch.isControl || batch.nextOffset <= (acquisition.nextUndecoded as bigint);
    this.#batch = isSkipped || batch.read(read, DECODE_COUNT) ? undefined : batch;
    if (read[0]) this.#parts.onBatch(Number(batch.nextOffset - read[0].offset));
    for (const record of read) {
      const lock = acquisition.claim(record.offset);
      if (!lock) continue;
      (record as { deliveryCount?: number }).deliveryCount = lock.deliveryCount;
      records.push(record);
      this.#locks.push(lock);
    }
    if (!this.#batch) acquisition.skipTo(batch.nextOffset, GAP);
    const count = records.length - countBefore;
    return count && batch.memoryBytes + count * RECORD_BYTES + (batch.headersRead - headersBefore) * HEADER_BYTES;
  }

  #setDecodedBytes(bytes: number): void {
    this.#parts.account(bytes - this.#decodedBytes);
    this.#decodedBytes = bytes;
  }

  #releaseFrame(): void {
    this.#lease?.release();
    this.#lease = this.#batch = undefined;
  }

  #explain(thrown: unknown): unknown {
    const error = this.#set.explain(thrown);
    if (!(error instanceof KafkaError)) return error;
    const { topic, partition } = this.acquisition.partition;
    const advice = error.code === "BATCH_TOO_LARGE" ? " Raise batch.decompressed.max.bytes." : "";
    const message = `Records of ${nameOf({ topic, partition })} from ${this.#broker} were released unread. ${error.message}${advice}`;
    return new KafkaError(error.code, message, { topic, partition, offset: error.offset, cause: error.cause });
  }
}

/** For a record that would not deserialize. The cause, such as a schema registry's outage, may be over. */
export async function deserializeAgain({ record, lock }: Delivery, deserializers: Deserializers): Promise<Delivery> {
  const failure = await deserializeAlone(record as ShareRecord, deserializers);
  return { record, lock, failure: failure && deserializationError(failure, record) };
}

/** The consumer's own error advises a seek, which a share consumer does not have. */
function deserializationError(failure: KafkaError, record: AnyShareRecord): KafkaError {
  const { topic, partition, offset } = record;
  const part = failedPartOf(failure);
  const message = `Cannot deserialize the ${part} of ${nameOf(record)} at offset ${offset}: ${messageOf(failure.cause)}. Check ${part}.deserializer.`;
  const raw = record as ShareRecord;
  return new KafkaError(failure.code, message, { topic, partition, offset, record: raw, cause: failure.cause });
}
