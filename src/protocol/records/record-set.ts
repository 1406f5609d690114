import { copyOf, viewOf } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { type Batch, type BatchOptions, corrupt } from "./batch.ts";
import { DefaultBatch } from "./default-batch.ts";
import {
  ATTRIBUTES_AT,
  COMPRESSION_MASK,
  CONTROL,
  HEADER_BYTES,
  LAST_OFFSET_DELTA_AT,
  LENGTH_AT,
  LOG_OVERHEAD,
  MAGIC_AT,
} from "./layout.ts";
import { LegacyBatch } from "./legacy-batch.ts";

/** The smallest message of format 0: CRC, magic, attributes, key length and value length. */
const MIN_LENGTH = 14;
/** Batches are copied together up to this size, since an allocation costs as much as copying several kilobytes. */
const COPY_BYTES = 64 * 1024;

export interface BatchPlace {
  readonly offset: bigint;
  readonly byte: number;
}

export function explainAt(error: unknown, { offset, byte }: BatchPlace): unknown {
  if (!(error instanceof KafkaError)) return error;
  const reason = error.message.replace(/\.$/, "");
  const code = error.code === "MALFORMED_MESSAGE" ? "CORRUPT_MESSAGE" : error.code;
  const message = `Cannot read the batch at offset ${offset} (byte ${byte} of the record set): ${reason}.`;
  return new KafkaError(code, message, { offset, cause: error.cause });
}

/** Walks the batches in the `records` of a Fetch or a Produce. Formats may be mixed, and the last batch cut off. */
export class RecordSet {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #options: BatchOptions;
  #start = 0;
  #end = 0;
  #copy: { bytes: Uint8Array; view: DataView; from: number; to: number } | undefined;

  constructor(bytes: Uint8Array, options: BatchOptions) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
    this.#options = options;
  }

  /** The next whole batch, if there is one. */
  next(): Batch | undefined {
    const start = this.#end;
    const length = this.#lengthAt(start);
    if (length === undefined) return undefined;
    this.#start = start;
    if (length < MIN_LENGTH) throw corrupt(`its length, ${length}, is less than that of any batch`);
    const end = start + LOG_OVERHEAD + length;
    this.#end = end;
    const magic = this.#view.getInt8(start + MAGIC_AT);
    if (magic === 2 && this.#needsCopy(start, end)) {
      const { bytes, view, from } = this.#copy && end <= this.#copy.to ? this.#copy : this.#copyFrom(start, end);
      return new DefaultBatch(bytes, view, start - from, end - from, this.#options);
    }
    if (magic === 2) return new DefaultBatch(this.#bytes, this.#view, start, end, this.#options);
    if (magic === 0 || magic === 1) return new LegacyBatch(this.#bytes.subarray(start, end), this.#options);
    throw corrupt(`its format (magic) is ${magic}, and only 0, 1 and 2 exist`);
  }

  /**
   * The offset after the last whole batch, from the headers alone, so that the next fetch can leave before any record
   * is decoded. It stops at a header that `next` will refuse.
   */
  nextOffset(): bigint | undefined {
    let last = -1;
    let at = 0;
    for (let length = this.#lengthAt(0); length !== undefined && length >= MIN_LENGTH; length = this.#lengthAt(at)) {
      last = at;
      at += LOG_OVERHEAD + length;
    }
    return last < 0 ? undefined : this.#offsetAfter(last, at);
  }

  /** 0 if it is cut off. */
  firstBatchBytes(): number {
    return (this.#lengthAt(0) ?? -LOG_OVERHEAD) + LOG_OVERHEAD;
  }

  /** Whether `next` would give a control batch or nothing, from the header alone. */
  isNextControlOrEnd(): boolean {
    const start = this.#end;
    const length = this.#lengthAt(start);
    if (length === undefined) return true;
    if (LOG_OVERHEAD + length < HEADER_BYTES || this.#view.getInt8(start + MAGIC_AT) !== 2) return false;
    return (this.#view.getInt16(start + ATTRIBUTES_AT) & CONTROL) !== 0;
  }

  /** The offset after the batch that `next` came to last, as its header has it. */
  offsetAfterCurrent(): bigint {
    return this.#offsetAfter(this.#start, this.#end);
  }

  /** Where the batch is that `next` came to last. */
  currentPlace(): BatchPlace {
    return { offset: this.#view.getBigInt64(this.#start), byte: this.#start };
  }

  /** Adds the place to what `next`, or the batch that it gave last, has thrown. */
  explain(error: unknown): unknown {
    return explainAt(error, this.currentPlace());
  }

  /** Decompressing makes a copy anyway. */
  #needsCopy(start: number, end: number): boolean {
    if (!this.#options.copyBatches || end - start < HEADER_BYTES) return false;
    return (this.#view.getInt16(start + ATTRIBUTES_AT) & COMPRESSION_MASK) === 0;
  }

  #copyFrom(from: number, firstEnd: number) {
    let to = firstEnd;
    for (let length = this.#lengthAt(to); length !== undefined && length >= MIN_LENGTH; length = this.#lengthAt(to)) {
      if (to + LOG_OVERHEAD + length - from > COPY_BYTES) break;
      to += LOG_OVERHEAD + length;
    }
    const bytes = copyOf(this.#bytes, from, to);
    this.#copy = { bytes, view: viewOf(bytes), from, to };
    return this.#copy;
  }

  #offsetAfter(start: number, end: number): bigint {
    const hasDelta = end - start >= HEADER_BYTES && this.#view.getInt8(start + MAGIC_AT) === 2;
    const lastOffsetDelta = hasDelta ? this.#view.getInt32(start + LAST_OFFSET_DELTA_AT) : 0;
    return this.#view.getBigInt64(start) + BigInt(lastOffsetDelta) + 1n;
  }

  /** Undefined if the batch there is cut off. */
  #lengthAt(start: number): number | undefined {
    const remaining = this.#bytes.length - start - LOG_OVERHEAD;
    if (remaining < 0) return undefined;
    const length = this.#view.getInt32(start + LENGTH_AT);
    return length <= remaining ? length : undefined;
  }
}
