import { KafkaError } from "../../common/errors.ts";
import { crc32c } from "../../compression/crc32c.ts";
import { type Batch, type BatchOptions, checkCrc, corrupt, decompressRecords } from "./batch.ts";
import { decodeHeaderKey } from "./header-keys.ts";
import {
  ATTRIBUTES_AT,
  BASE_TIMESTAMP_AT,
  COMPRESSION_MASK,
  CONTROL,
  COUNT_AT,
  CRC_AT,
  HEADER_BYTES,
  LAST_OFFSET_DELTA_AT,
  LEADER_EPOCH_AT,
  LOG_APPEND_TIME,
  MAX_TIMESTAMP_AT,
  PRODUCER_ID_AT,
  TRANSACTIONAL,
} from "./layout.ts";
import { ConsumerRecord, type Header } from "./record.ts";

/** Its length, attributes, timestamp, offset, key, value and header count take a byte each, at least. */
const MIN_RECORD_BYTES = 7;
/** An empty header is 2 bytes in a batch and over 100 on the heap, so a small batch could otherwise exhaust memory. */
const MAX_HEADERS = 100_000;

/** A batch in message format 2. This is the hot loop: straight-line code that allocates only what the caller gets. */
export class DefaultBatch implements Batch {
  readonly nextOffset: bigint;
  readonly leaderEpoch: number | null;
  readonly isControl: boolean;
  readonly transactionalProducerId: bigint | null;
  memoryBytes: number;
  headersRead = 0;

  readonly #options: BatchOptions;
  readonly #attributes: number;
  readonly #baseOffset: bigint;
  readonly #lastOffsetDelta: number;
  readonly #baseTimestamp: number;
  readonly #count: number;
  #index = 0;
  #previousDelta = -1;
  #bytes: Uint8Array;
  #position: number;
  #end: number;

  /** The batch is `bytes` from `start` to `end`; `view` is over the same bytes. */
  constructor(bytes: Uint8Array, view: DataView, start: number, end: number, options: BatchOptions) {
    if (end - start < HEADER_BYTES) throw corrupt(`its size, ${end - start} bytes, is less than a batch header`);
    if (options.checkCrcs) checkCrc(view.getInt32(start + CRC_AT), crc32c(bytes, start + ATTRIBUTES_AT, end));

    const attributes = view.getInt16(start + ATTRIBUTES_AT);
    const leaderEpoch = view.getInt32(start + LEADER_EPOCH_AT);
    const timestampAt = start + (attributes & LOG_APPEND_TIME ? MAX_TIMESTAMP_AT : BASE_TIMESTAMP_AT);
    this.#options = options;
    this.#attributes = attributes;
    this.#baseOffset = view.getBigInt64(start);
    this.#lastOffsetDelta = view.getInt32(start + LAST_OFFSET_DELTA_AT);
    this.#baseTimestamp = view.getInt32(timestampAt) * 2 ** 32 + view.getUint32(timestampAt + 4);
    this.#count = view.getInt32(start + COUNT_AT);
    this.#bytes = bytes;
    this.#position = start + HEADER_BYTES;
    this.#end = end;
    this.memoryBytes = end - start;
    this.nextOffset = this.#baseOffset + BigInt(this.#lastOffsetDelta + 1);
    this.leaderEpoch = leaderEpoch < 0 ? null : leaderEpoch;
    this.isControl = (attributes & CONTROL) !== 0;
    this.transactionalProducerId = attributes & TRANSACTIONAL ? view.getBigInt64(start + PRODUCER_ID_AT) : null;
  }

  read(out: ConsumerRecord[], limit: number): boolean {
    if (this.#index === 0) this.#open();
    const { topic, partition } = this.#options;
    const { buffer, byteOffset } = this.#bytes;
    const epoch = this.leaderEpoch;
    const logAppendTime = (this.#attributes & LOG_APPEND_TIME) !== 0;
    const timestampType = logAppendTime ? "LogAppendTime" : "CreateTime";
    const maxHeadersRead = this.headersRead + MAX_HEADERS;

    for (; this.#index < this.#count && out.length < limit && this.headersRead < maxHeadersRead; this.#index++) {
      const length = this.#varint();
      const end = this.#position + length;
      if (length < MIN_RECORD_BYTES - 1 || end > this.#end) this.#fail(`has a length of ${length}, which does not fit`);
      this.#position++; // Attributes: none are defined.
      const timestampDelta = this.#varint();
      const offsetDelta = this.#varint();
      if (offsetDelta <= this.#previousDelta || offsetDelta > this.#lastOffsetDelta) {
        this.#fail(`has an offset delta of ${offsetDelta}, which is out of order`);
      }
      this.#previousDelta = offsetDelta;
      const key = this.#slice(buffer, byteOffset, end);
      const value = this.#slice(buffer, byteOffset, end);
      const headerCount = this.#varint();
      const headers = headerCount === 0 ? [] : this.#headers(headerCount, buffer, byteOffset, end);
      if (this.#position !== end) this.#fail(`has a length of ${length}, which is not that of its fields`);

      // V8 calls out of the loop to make a bigint of what may not be an int32, and for `push`.
      const offset = this.#baseOffset + BigInt(offsetDelta | 0);
      const timestamp = logAppendTime ? this.#baseTimestamp : this.#baseTimestamp + timestampDelta;
      out[out.length] = new ConsumerRecord(
        topic,
        partition,
        offset,
        timestamp,
        timestampType,
        key,
        value,
        headers,
        epoch,
      );
    }

    if (this.#index < this.#count) return false;
    // A count that is too low would drop records without a sign.
    if (this.#position < this.#end) {
      throw corrupt(`its count is ${this.#count}, and ${this.#end - this.#position} bytes follow that many records`);
    }
    return true;
  }

  #open(): void {
    if (this.#attributes & COMPRESSION_MASK && this.#position < this.#end) {
      const compressed = this.#bytes.subarray(this.#position, this.#end);
      this.#bytes = decompressRecords(compressed, this.#attributes, 2, this.#options.maxDecompressedBytes);
      this.#position = 0;
      this.#end = this.#bytes.length;
      this.memoryBytes = this.#bytes.length;
    }
    const size = this.#end - this.#position;
    if (this.#count < 0 || this.#count * MIN_RECORD_BYTES > size) {
      throw corrupt(`its count is ${this.#count}, and ${size} bytes cannot hold that many records`);
    }
  }

  #headers(count: number, buffer: ArrayBufferLike, byteOffset: number, end: number): Header[] {
    if (count < 0 || count * 2 > end - this.#position) this.#fail(`has a header count of ${count}, which does not fit`);
    if (count > MAX_HEADERS) {
      const reason = `record ${this.#index + 1} of ${this.#count} has ${count} headers, and the limit is ${MAX_HEADERS}`;
      throw new KafkaError("TOO_MANY_HEADERS", reason);
    }
    this.headersRead += count;
    // An array that grows by `push` has room for 17.
    const headers = new Array<Header>(count);
    for (let at = 0; at < count; at++) {
      const length = this.#varint();
      if (length < 0) this.#fail("has a header with a null key");
      const start = this.#skip(length, end);
      const key = decodeHeaderKey(this.#bytes, start, start + length);
      headers[at] = { key, value: this.#slice(buffer, byteOffset, end) };
    }
    return headers;
  }

  /** The buffer is passed in because asking a typed array for it is a call into the runtime. */
  #slice(buffer: ArrayBufferLike, byteOffset: number, end: number): Uint8Array | null {
    const length = this.#varint();
    // Writers use -1, and Java reads any negative length as null.
    if (length < 0) return null;
    const start = this.#skip(length, end);
    const { View } = this.#options;
    return View ? new View(buffer, byteOffset + start, length) : new Uint8Array(buffer, byteOffset + start, length);
  }

  /** Gives the position before the field. */
  #skip(length: number, end: number): number {
    const start = this.#position;
    if (start + length > end) this.#fail(`has a field of ${length} bytes, which does not fit`);
    this.#position = start + length;
    return start;
  }

  /** A zigzag varint. It may run past its record, which the check of the record's length then finds. */
  #varint(): number {
    const first = this.#bytes[this.#position] as number;
    if (first < 0x80) {
      this.#position += 1;
      return (first >>> 1) ^ -(first & 1);
    }
    const second = this.#bytes[this.#position + 1] as number;
    if (second < 0x80) {
      this.#position += 2;
      return (((first & 0x7f) >>> 1) | (second << 6)) ^ -(first & 1);
    }
    return this.#longVarint();
  }

  /** Up to 64 bits, for timestamp deltas. The sign is taken off first, so the result is exact up to 2^53. */
  #longVarint(): number {
    const first = this.#bytes[this.#position++] as number;
    let magnitude = (first & 0x7f) >>> 1;
    for (let scale = 64; scale <= 2 ** 62 && this.#position < this.#end; scale *= 128) {
      const byte = this.#bytes[this.#position++] as number;
      magnitude += (byte & 0x7f) * scale;
      if (byte < 0x80) return first & 1 ? -magnitude - 1 : magnitude;
    }
    return this.#fail("has a varint that does not end");
  }

  #fail(reason: string): never {
    throw corrupt(`record ${this.#index + 1} of ${this.#count} ${reason}`);
  }
}
