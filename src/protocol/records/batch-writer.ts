import { EMPTY_BYTES, type Memory, viewOf } from "../../common/bytes.ts";
import { crc32c } from "../../compression/crc32c.ts";
import type { CompressionType } from "../../compression/index.ts";
import {
  ATTRIBUTES_AT,
  BASE_SEQUENCE_AT,
  BASE_TIMESTAMP_AT,
  CODECS,
  COUNT_AT,
  CRC_AT,
  HEADER_BYTES,
  LAST_OFFSET_DELTA_AT,
  LEADER_EPOCH_AT,
  LENGTH_AT,
  LOG_OVERHEAD,
  MAGIC_AT,
  MAX_TIMESTAMP_AT,
  PRODUCER_EPOCH_AT,
  PRODUCER_ID_AT,
  TRANSACTIONAL,
} from "./layout.ts";

export interface RecordFields {
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly headers: readonly { readonly key: Uint8Array; readonly value: Uint8Array | null }[];
}

export interface BatchFormat {
  readonly compression: { readonly type: CompressionType; compress(input: Uint8Array): Uint8Array } | undefined;
  readonly isTransactional: boolean;
  readonly memory: Memory;
}

export interface ProducerIdentity {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** The most that a record's length, attributes, timestamp and offset add to its fields. */
export const MAX_RECORD_OVERHEAD = 5 + 1 + 10 + 5;

/** The bytes that a record's key, value and headers take, with their lengths. */
export function sizeOfFields({ key, value, headers }: RecordFields): number {
  let size = sizeOfField(key) + sizeOfField(value) + sizeOfVarint(headers.length);
  if (headers.length === 0) return size;
  for (const header of headers) size += sizeOfField(header.key) + sizeOfField(header.value);
  return size;
}

function sizeOfField(bytes: Uint8Array | null): number {
  return bytes === null ? 1 : sizeOfVarint(bytes.length) + bytes.length;
}

function sizeOfVarint(value: number): number {
  if (value >= 0 && value < 8192) return value < 64 ? 1 : 2;
  const magnitude = value < 0 ? -value - 1 : value;
  let size = 1;
  for (let limit = 64; magnitude >= limit; limit *= 128) size++;
  return size;
}

/** Writes one batch in message format 2. Like the reading loop, it is straight-line code. */
export class BatchWriter {
  /** Of each record so far. */
  readonly timestamps: number[] = [];
  /** The size of the batch before compression. */
  size = HEADER_BYTES;
  readonly #format: BatchFormat;
  #bytes: Uint8Array;
  #maxTimestamp = -1;
  #sealed: Uint8Array | undefined;

  constructor(format: BatchFormat, expectedSize: number) {
    this.#format = format;
    this.#bytes = format.memory.take(Math.max(expectedSize, HEADER_BYTES));
  }

  /** The records so far, before compression. */
  get records(): Uint8Array {
    return this.#bytes.subarray(HEADER_BYTES, this.size);
  }

  /** Gives its memory back. Only `timestamps` and `size` may be used after that. */
  release(): void {
    const { compression, memory } = this.#format;
    memory.give(this.#bytes);
    if (compression && this.#sealed) memory.give(this.#sealed);
    this.#bytes = this.#sealed = EMPTY_BYTES;
  }

  /** `fieldsSize` is what `sizeOfFields` gives for the record. */
  append({ key, value, headers }: RecordFields, fieldsSize: number, timestamp: number): void {
    let at = this.#begin(fieldsSize, timestamp);
    const bytes = this.#bytes;
    at = writeField(bytes, at, key);
    at = writeField(bytes, at, value);
    at = writeVarint(bytes, at, headers.length);
    for (let index = 0; index < headers.length; index++) {
      const header = headers[index] as RecordFields["headers"][number];
      at = writeField(bytes, writeField(bytes, at, header.key), header.value);
    }
  }

  /** Copies each record to the writer that `targetOf` gives for its index. */
  distribute(targetOf: (index: number) => BatchWriter): void {
    const bytes = this.#bytes;
    let at = HEADER_BYTES;
    const unsignedVarint = () => {
      let value = 0;
      for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 128) {
        byte = bytes[at++] as number;
        value += (byte & 0x7f) * scale;
      }
      return value;
    };
    this.timestamps.forEach((timestamp, index) => {
      const length = unsignedVarint() / 2;
      const end = at + length;
      // The attributes and the two deltas, which the target writes anew.
      for (let skipped = 0; skipped < 3; skipped++) unsignedVarint();
      const target = targetOf(index);
      const to = target.#begin(end - at, timestamp);
      target.#bytes.set(bytes.subarray(at, end), to);
      at = end;
    });
  }

  /** The whole batch. No record may follow, but it can be finished again with other numbers, in the same bytes. */
  finish({ producerId, producerEpoch }: ProducerIdentity, baseSequence: number): Uint8Array {
    const isFirst = !this.#sealed;
    this.#sealed ??= this.#seal();
    const view = viewOf(this.#sealed);
    if (isFirst) this.#writeHeader(view);
    view.setBigInt64(PRODUCER_ID_AT, producerId);
    view.setInt16(PRODUCER_EPOCH_AT, producerEpoch);
    view.setInt32(BASE_SEQUENCE_AT, baseSequence);
    view.setInt32(CRC_AT, crc32c(this.#sealed, ATTRIBUTES_AT, this.#sealed.length));
    return this.#sealed;
  }

  #seal(): Uint8Array {
    const { compression } = this.#format;
    if (!compression) return this.#bytes.subarray(0, this.size);
    const compressed = compression.compress(this.records);
    const size = HEADER_BYTES + compressed.length;
    const batch = this.#format.memory.take(size).subarray(0, size);
    batch.set(compressed, HEADER_BYTES);
    return batch;
  }

  #writeHeader(view: DataView): void {
    const { compression, isTransactional } = this.#format;
    const codec = compression ? CODECS.indexOf(compression.type) + 1 : 0;
    view.setBigInt64(0, 0n);
    view.setInt32(LENGTH_AT, view.byteLength - LOG_OVERHEAD);
    view.setInt32(LEADER_EPOCH_AT, -1);
    view.setInt8(MAGIC_AT, 2);
    view.setInt16(ATTRIBUTES_AT, codec | (isTransactional ? TRANSACTIONAL : 0));
    view.setInt32(LAST_OFFSET_DELTA_AT, this.timestamps.length - 1);
    view.setBigInt64(BASE_TIMESTAMP_AT, BigInt(this.timestamps[0] as number));
    view.setBigInt64(MAX_TIMESTAMP_AT, BigInt(this.#maxTimestamp));
    view.setInt32(COUNT_AT, this.timestamps.length);
  }

  /** Makes room for a record, and writes what comes before its fields. Gives the position of those. */
  #begin(fieldsSize: number, timestamp: number): number {
    const { timestamps, size } = this;
    if (size + MAX_RECORD_OVERHEAD + fieldsSize > this.#bytes.length)
      this.#grow(size + MAX_RECORD_OVERHEAD + fieldsSize);
    const bytes = this.#bytes;
    const offsetDelta = timestamps.length;
    timestamps[offsetDelta] = timestamp;
    const timestampDelta = timestamp - (timestamps[0] as number);
    let at = writeVarint(bytes, size, 1 + sizeOfVarint(timestampDelta) + sizeOfVarint(offsetDelta) + fieldsSize);
    bytes[at++] = 0; // Attributes: none are defined.
    at = writeVarint(bytes, writeVarint(bytes, at, timestampDelta), offsetDelta);
    if (timestamp > this.#maxTimestamp) this.#maxTimestamp = timestamp;
    this.size = at + fieldsSize;
    return at;
  }

  #grow(needed: number): void {
    const { memory } = this.#format;
    const grown = memory.take(Math.max(needed, 2 * this.#bytes.length));
    grown.set(this.#bytes);
    memory.give(this.#bytes);
    this.#bytes = grown;
  }
}

// These give the position after what they wrote. They are not methods, so that it stays in a register.

function writeField(bytes: Uint8Array, at: number, field: Uint8Array | null): number {
  if (field === null) return writeVarint(bytes, at, -1);
  const { length } = field;
  const start = writeVarint(bytes, at, length);
  bytes.set(field, start);
  return start + length;
}

/** A zigzag varint. Nearly all take one byte or two, which need no arithmetic in floating point. */
function writeVarint(bytes: Uint8Array, at: number, value: number): number {
  if (value >= 8192 || value < -8192) return writeLongVarint(bytes, at, value);
  const zigzag = (value << 1) ^ (value >> 31);
  if (zigzag < 0x80) {
    bytes[at] = zigzag;
    return at + 1;
  }
  bytes[at] = zigzag | 0x80;
  bytes[at + 1] = zigzag >> 7;
  return at + 2;
}

/** The sign is kept apart from the magnitude, so that it is exact up to 2^53. */
function writeLongVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = value < 0 ? -value - 1 : value;
  let byte = ((rest & 0x3f) << 1) | (value < 0 ? 1 : 0);
  for (rest = Math.floor(rest / 64); rest > 0; rest = Math.floor(rest / 128)) {
    bytes[at++] = byte | 0x80;
    byte = rest & 0x7f;
  }
  bytes[at] = byte;
  return at + 1;
}
