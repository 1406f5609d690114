import { concatBytes, viewOf } from "../../../common/bytes.ts";
import { KafkaError } from "../../../common/errors.ts";
import { compressorFor } from "../../../compression/compress.ts";
import { crc32c } from "../../../compression/crc32c.ts";
import { Reader } from "../../../protocol/reader.ts";
import { decompressRecords } from "../../../protocol/records/batch.ts";
import {
  BatchWriter,
  type ProducerIdentity,
  type RecordFields,
  sizeOfFields,
} from "../../../protocol/records/batch-writer.ts";
import { DEFAULT_MAX_DECOMPRESSED_BYTES } from "../../../protocol/records/decode-records.ts";
import { DefaultBatch } from "../../../protocol/records/default-batch.ts";
import * as layout from "../../../protocol/records/layout.ts";
import type { ConsumerRecord } from "../../../protocol/records/record.ts";

export const NO_PRODUCER: ProducerIdentity = { producerId: -1n, producerEpoch: -1 };
export const ZSTD = layout.CODECS.indexOf("zstd") + 1;

/** An empty header takes 2 bytes before compression and over 100 on the heap, so a limit on bytes is not enough. */
const MAX_RECORDS_AND_HEADERS = 1_000_000;

const HEAP = { take: (size: number) => new Uint8Array(size), give() {} };

export function latestTimestamp(records: readonly ConsumerRecord[]): number {
  return records.reduce((max, { timestamp }) => Math.max(max, timestamp), -1);
}

/** A batch in message format 2, which owns its bytes. Offsets are numbers: a log in memory never nears 2^53. */
export class StoredBatch implements ProducerIdentity {
  readonly bytes: Uint8Array;
  /** Its log sets this when the batch's transaction is aborted. */
  isAborted = false;
  readonly #view: DataView;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.#view = viewOf(bytes);
  }

  static of(records: readonly (RecordFields & { timestamp: number })[], producer = NO_PRODUCER): StoredBatch {
    const isTransactional = producer !== NO_PRODUCER;
    const writer = new BatchWriter({ compression: undefined, isTransactional, memory: HEAP }, 0);
    for (const record of records) writer.append(record, sizeOfFields(record), record.timestamp);
    return new StoredBatch(writer.finish(producer, -1).slice());
  }

  /** The control batch that ends a transaction. */
  static marker(producer: ProducerIdentity, isCommit: boolean, timestamp: number): StoredBatch {
    const key = Uint8Array.of(0, 0, 0, isCommit ? 1 : 0);
    const batch = StoredBatch.of([{ key, value: new Uint8Array(6), headers: [], timestamp }], producer);
    return batch.#setAttributes(batch.#attributes | layout.CONTROL);
  }

  get baseOffset(): number {
    return Number(this.#view.getBigInt64(0));
  }

  get lastOffsetDelta(): number {
    return this.#view.getInt32(layout.LAST_OFFSET_DELTA_AT);
  }

  get nextOffset(): number {
    return this.baseOffset + this.lastOffsetDelta + 1;
  }

  get count(): number {
    return this.#view.getInt32(layout.COUNT_AT);
  }

  get leaderEpoch(): number {
    return this.#view.getInt32(layout.LEADER_EPOCH_AT);
  }

  get maxTimestamp(): number {
    return Number(this.#view.getBigInt64(layout.MAX_TIMESTAMP_AT));
  }

  get producerId(): bigint {
    return this.#view.getBigInt64(layout.PRODUCER_ID_AT);
  }

  get producerEpoch(): number {
    return this.#view.getInt16(layout.PRODUCER_EPOCH_AT);
  }

  get baseSequence(): number {
    return this.#view.getInt32(layout.BASE_SEQUENCE_AT);
  }

  /** 0 for none. */
  get codec(): number {
    return this.#attributes & layout.COMPRESSION_MASK;
  }

  get isTransactional(): boolean {
    return (this.#attributes & layout.TRANSACTIONAL) !== 0;
  }

  get isLogAppendTime(): boolean {
    return (this.#attributes & layout.LOG_APPEND_TIME) !== 0;
  }

  get isControl(): boolean {
    return (this.#attributes & layout.CONTROL) !== 0;
  }

  get hasValidCrc(): boolean {
    return this.#view.getInt32(layout.CRC_AT) === this.#crc();
  }

  /** Throws a `KafkaError` if they cannot be read. Their bytes are views of the batch's. */
  records(topic = "", partition = -1): ConsumerRecord[] {
    const options = { topic, partition, checkCrcs: false, maxDecompressedBytes: DEFAULT_MAX_DECOMPRESSED_BYTES };
    const batch = new DefaultBatch(this.bytes, this.#view, 0, this.bytes.length, options);
    const records: ConsumerRecord[] = [];
    for (let isDone = false; !isDone; ) {
      isDone = batch.read(records, MAX_RECORDS_AND_HEADERS + 1);
      if (records.length + batch.headersRead > MAX_RECORDS_AND_HEADERS)
        throw new KafkaError("BATCH_TOO_LARGE", `it has more than ${MAX_RECORDS_AND_HEADERS} records and headers`);
    }
    return records;
  }

  /** The CRC covers neither field. */
  place(baseOffset: number, leaderEpoch: number): void {
    this.#view.setBigInt64(0, BigInt(baseOffset));
    this.#view.setInt32(layout.LEADER_EPOCH_AT, leaderEpoch);
  }

  stamp(maxTimestamp: number, isLogAppendTime: boolean): void {
    const attributes = (this.#attributes & ~layout.LOG_APPEND_TIME) | (isLogAppendTime ? layout.LOG_APPEND_TIME : 0);
    if (maxTimestamp === this.maxTimestamp && attributes === this.#attributes) return;
    this.#view.setBigInt64(layout.MAX_TIMESTAMP_AT, BigInt(maxTimestamp));
    this.#setAttributes(attributes);
  }

  /**
   * A copy in another codec, or with only some records. Offsets and sequences stay as they are. It is not compressed
   * if the runtime cannot write the codec.
   */
  rewritten(codec: number, keeps: (index: number) => boolean = () => true): StoredBatch {
    const stored = this.bytes.subarray(layout.HEADER_BYTES);
    const plain = this.codec ? decompressRecords(stored, this.codec, 2, DEFAULT_MAX_DECOMPRESSED_BYTES) : stored;
    const reader = new Reader(plain, "records");
    const kept: Uint8Array[] = [];
    for (let index = 0; reader.remaining > 0; index++) {
      const start = reader.position;
      // A length is a zigzag varint, and never negative.
      reader.bytes(reader.unsignedVarint() / 2);
      if (keeps(index)) kept.push(plain.subarray(start, reader.position));
    }
    const type = kept.length > 0 ? layout.CODECS[codec - 1] : undefined;
    const compress = type && compressorFor(type, undefined);
    const body = compress ? compress(concatBytes(kept)) : concatBytes(kept);
    const copy = new StoredBatch(concatBytes([this.bytes.subarray(0, layout.HEADER_BYTES), body]));
    copy.#view.setInt32(layout.LENGTH_AT, copy.bytes.length - layout.LOG_OVERHEAD);
    copy.#view.setInt32(layout.COUNT_AT, kept.length);
    return copy.#setAttributes((this.#attributes & ~layout.COMPRESSION_MASK) | (compress ? codec : 0));
  }

  get #attributes(): number {
    return this.#view.getInt16(layout.ATTRIBUTES_AT);
  }

  #setAttributes(attributes: number): this {
    this.#view.setInt16(layout.ATTRIBUTES_AT, attributes);
    this.#view.setInt32(layout.CRC_AT, this.#crc());
    return this;
  }

  #crc(): number {
    return crc32c(this.bytes, layout.ATTRIBUTES_AT, this.bytes.length);
  }
}
