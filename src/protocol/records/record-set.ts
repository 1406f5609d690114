import { viewOf } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { type Batch, type BatchOptions, corrupt, LENGTH_AT, LOG_OVERHEAD, MAGIC_AT } from "./batch.ts";
import { DefaultBatch, HEADER_BYTES, LAST_OFFSET_DELTA_AT } from "./default-batch.ts";
import { LegacyBatch } from "./legacy-batch.ts";

/** The smallest message of format 0: CRC, magic, attributes, key length and value length. */
const MIN_LENGTH = 14;

/** Walks the batches in the `records` of a Fetch or a Produce. Formats may be mixed, and the last batch cut off. */
export class RecordSet {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #options: BatchOptions;
  #start = 0;
  #end = 0;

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
    if (last < 0) return undefined;
    const hasDelta = this.#view.getInt8(last + MAGIC_AT) === 2 && at - last >= HEADER_BYTES;
    return this.#view.getBigInt64(last) + BigInt(hasDelta ? this.#view.getInt32(last + LAST_OFFSET_DELTA_AT) : 0) + 1n;
  }

  /** Adds the place to what `next`, or the batch that it gave last, has thrown. */
  explain(error: unknown): unknown {
    if (!(error instanceof KafkaError)) return error;
    const offset = this.#view.getBigInt64(this.#start);
    const reason = error.message.replace(/\.$/, "");
    const code = error.code === "MALFORMED_MESSAGE" ? "CORRUPT_MESSAGE" : error.code;
    const message = `Cannot read the batch at offset ${offset} (byte ${this.#start} of the record set): ${reason}.`;
    return new KafkaError(code, message, { offset, cause: error.cause });
  }

  /** Undefined if the batch there is cut off. */
  #lengthAt(start: number): number | undefined {
    const remaining = this.#bytes.length - start - LOG_OVERHEAD;
    if (remaining < 0) return undefined;
    const length = this.#view.getInt32(start + LENGTH_AT);
    return length <= remaining ? length : undefined;
  }
}
