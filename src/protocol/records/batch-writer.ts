import { EMPTY_BYTES, viewOf } from "../../common/bytes.ts";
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
  /** Where batches are written. What it gives need not be zeroed. */
  readonly memory: { take(size: number): Uint8Array; give(bytes: Uint8Array): void };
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
    this.#format.memory.give(this.#bytes);
    this.#bytes = this.#sealed = EMPTY_BYTES;
  }

  /** `fieldsSize` is what `sizeOfFields` gives for the record. */
  append({ key, value, headers }: RecordFields, fieldsSize: number, timestamp: number): void {
    this.#begin(fieldsSize, timestamp);
    this.#field(key);
    this.#field(value);
    this.#varint(headers.length);
    if (headers.length === 0) return;
    for (const header of headers) {
      this.#field(header.key);
      this.#field(header.value);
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
      target.#begin(end - at, timestamp);
      target.#raw(bytes.subarray(at, end));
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
    const batch = new Uint8Array(HEADER_BYTES + compressed.length);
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

  #begin(fieldsSize: number, timestamp: number): void {
    const needed = this.size + MAX_RECORD_OVERHEAD + fieldsSize;
    if (needed > this.#bytes.length) {
      const grown = this.#format.memory.take(Math.max(needed, 2 * this.#bytes.length));
      grown.set(this.#bytes);
      this.#format.memory.give(this.#bytes);
      this.#bytes = grown;
    }
    const offsetDelta = this.timestamps.length;
    this.timestamps[offsetDelta] = timestamp;
    const timestampDelta = timestamp - (this.timestamps[0] as number);
    if (timestamp > this.#maxTimestamp) this.#maxTimestamp = timestamp;
    this.#varint(1 + sizeOfVarint(timestampDelta) + sizeOfVarint(offsetDelta) + fieldsSize);
    this.#bytes[this.size++] = 0; // Attributes: none are defined.
    this.#varint(timestampDelta);
    this.#varint(offsetDelta);
  }

  #field(bytes: Uint8Array | null): void {
    this.#varint(bytes === null ? -1 : bytes.length);
    if (bytes !== null) this.#raw(bytes);
  }

  #raw(bytes: Uint8Array): void {
    this.#bytes.set(bytes, this.size);
    this.size += bytes.length;
  }

  /** A zigzag varint. Nearly all take one byte or two, which need no arithmetic in floating point. */
  #varint(value: number): void {
    if (value >= 8192 || value < -8192) {
      this.#longVarint(value);
      return;
    }
    const zigzag = (value << 1) ^ (value >> 31);
    if (zigzag >= 0x80) this.#bytes[this.size++] = zigzag | 0x80;
    this.#bytes[this.size++] = zigzag >= 0x80 ? zigzag >> 7 : zigzag;
  }

  /** The sign is kept apart from the magnitude, so that it is exact up to 2^53. */
  #longVarint(value: number): void {
    let rest = value < 0 ? -value - 1 : value;
    let byte = ((rest & 0x3f) << 1) | (value < 0 ? 1 : 0);
    for (rest = Math.floor(rest / 64); rest > 0; rest = Math.floor(rest / 128)) {
      this.#bytes[this.size++] = byte | 0x80;
      byte = rest & 0x7f;
    }
    this.#bytes[this.size++] = byte;
  }
}
