import { batch } from "../support/batches.ts";

/** A batch as its producer sent it. Its offset and leader epoch lie outside the CRC, so many logs can share it. */
export interface Produced {
  readonly bytes: Uint8Array;
  readonly count: number;
}

export interface Stored extends Produced {
  readonly baseOffset: number;
  /** The offset after its last. */
  readonly end: number;
  /** How many bytes of the log come before it. */
  readonly position: number;
  readonly leaderEpoch: number;
  readonly appendedAt: number;
  /** When the last stable offset passed it. */
  stableAt: number;
}

const emptyBatches = new Map<number, Produced>();

/** A batch whose records carry nothing but their offsets. */
export function emptyRecords(count: number): Produced {
  if (!emptyBatches.has(count)) emptyBatches.set(count, { bytes: batch(Array(count).fill({ timestamp: 0 })), count });
  return emptyBatches.get(count);
}

/** One partition's batches. Offsets have no gaps: a transaction holds back the last stable offset, and leaves no marker. */
export class Log {
  readonly #batches: Stored[] = [];
  /** While a transaction is open, the index of its first batch. */
  #unstableFrom: number | undefined;

  get end() {
    return this.#batches.at(-1)?.end ?? 0;
  }

  /** The high watermark, or the last stable offset. */
  visibleEnd(isReadCommitted: boolean) {
    return isReadCommitted ? (this.#batches[this.#unstableFrom]?.baseOffset ?? this.end) : this.end;
  }

  /** What `visibleEnd` was at an earlier time. */
  visibleEndAt(time: number, isReadCommitted: boolean) {
    const index = this.#search(({ appendedAt, stableAt }) => (isReadCommitted ? stableAt : appendedAt) > time);
    return this.#batches[index - 1]?.end ?? 0;
  }

  append({ bytes, count }: Produced, leaderEpoch: number, now: number) {
    const baseOffset = this.end;
    const position = this.positionOf(baseOffset);
    const stableAt = this.#unstableFrom === undefined ? now : Infinity;
    const end = baseOffset + count;
    this.#batches.push({ bytes, count, baseOffset, end, position, leaderEpoch, appendedAt: now, stableAt });
  }

  beginTransaction() {
    this.#unstableFrom ??= this.#batches.length;
  }

  commitTransaction(now: number) {
    for (const each of this.#batches.slice(this.#unstableFrom ?? Infinity)) each.stableAt = now;
    this.#unstableFrom = undefined;
  }

  batchAt(offset: number): Stored | undefined {
    return this.#batches[this.#indexOf(offset)];
  }

  /** Where the batch with this offset begins; past the last, the log's size. */
  positionOf(offset: number) {
    const last = this.#batches.at(-1);
    return this.batchAt(offset)?.position ?? (last ? last.position + last.bytes.length : 0);
  }

  /** `size` bytes from the start of the batch with this offset. The last batch may be cut off; `wholeBytes` omits it. */
  read(offset: number, size: number) {
    const records = Buffer.allocUnsafe(size);
    let wholeBytes = 0;
    for (let index = this.#indexOf(offset), at = 0; at < size; index++) {
      const { bytes, baseOffset, leaderEpoch } = this.#batches[index];
      HEAD.set(bytes.subarray(0, HEAD.length));
      HEAD.writeUIntBE(baseOffset, 2, 6);
      HEAD.writeInt32BE(leaderEpoch, 12);
      records.set(bytes.subarray(0, size - at), at);
      HEAD.copy(records, at);
      at += bytes.length;
      if (at <= size) wholeBytes = at;
    }
    return { records, wholeBytes };
  }

  #indexOf(offset: number) {
    return this.#search(({ end }) => end > offset);
  }

  /** The index of the first batch that passes a test, which all later ones must pass too. */
  #search(test: (batch: Stored) => boolean) {
    let [low, high] = [0, this.#batches.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (test(this.#batches[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

/** A batch's base offset, length and leader epoch. */
const HEAD = Buffer.alloc(16);
