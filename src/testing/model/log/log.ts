import type { ProducerIdentity } from "../../../protocol/records/batch-writer.ts";
import type { ConsumerRecord } from "../../../protocol/records/record.ts";
import { type Memory, OVERHEAD_BYTES } from "../memory.ts";
import { ProducerStates } from "./producer-states.ts";
import { StoredBatch } from "./stored-batch.ts";

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
  readonly markerOffset: number;
}

/** The most that ending a transaction adds to a log: a marker of 78 bytes, and the state of its producer. */
export const MARKER_BYTES = 78 + OVERHEAD_BYTES.batch + OVERHEAD_BYTES.producerState;

function memoryOf(batch: StoredBatch): number {
  return batch.bytes.length + OVERHEAD_BYTES.batch;
}

/** A partition's batches. There is one copy, which every replica has at once, so its end is the high watermark. */
export class Log {
  readonly producers: ProducerStates;
  readonly #memory: Memory;
  #batches: StoredBatch[] = [];
  #aborted: AbortedTransaction[] = [];
  #startOffset = 0;
  #endOffset = 0;

  constructor(memory: Memory) {
    this.#memory = memory;
    this.producers = new ProducerStates(memory);
  }

  get startOffset(): number {
    return this.#startOffset;
  }

  get endOffset(): number {
    return this.#endOffset;
  }

  get lastStableOffset(): number {
    return Math.max(this.#startOffset, this.producers.firstUnstableOffset ?? this.#endOffset);
  }

  visibleEnd(isReadCommitted: boolean): number {
    return isReadCommitted ? this.lastStableOffset : this.#endOffset;
  }

  checkRoomFor(batch: StoredBatch): void {
    this.#memory.checkRoomFor(memoryOf(batch) + this.producers.memoryToAdd(batch));
  }

  append(batch: StoredBatch, leaderEpoch: number): void {
    this.#push(batch, leaderEpoch);
    this.producers.add(batch);
  }

  /** It is never refused: the coordinator has reserved `MARKER_BYTES`, so that a transaction can always end. */
  appendMarker(producer: ProducerIdentity, isCommit: boolean, leaderEpoch: number, timestamp: number): void {
    const markerOffset = this.#endOffset;
    this.#push(StoredBatch.marker(producer, isCommit, timestamp), leaderEpoch);
    const firstOffset = this.producers.endTransaction(producer);
    if (isCommit || firstOffset === undefined) return;
    this.#aborted.push({ producerId: producer.producerId, firstOffset, markerOffset });
    for (const batch of this.batches(firstOffset, markerOffset))
      if (batch.producerId === producer.producerId) batch.isAborted = true;
  }

  /** Leaves a gap before the next batch, as in a log that was compacted. */
  skipTo(offset: number): void {
    this.#endOffset = Math.max(this.#endOffset, offset);
  }

  /** Loses the batches that end after `offset`, as an unclean election does. Producers' states are not rewound. */
  truncateTo(offset: number): void {
    this.replaceBatches(this.#batches.slice(0, this.#indexOf(offset)));
    this.#endOffset = Math.max(this.#startOffset, this.#batches.at(-1)?.nextOffset ?? 0);
  }

  /** The batches from the one that holds `from`, up to the one that starts at `to`. */
  *batches(from = this.#startOffset, to = this.#endOffset): Generator<StoredBatch, void> {
    for (let at = this.#indexOf(from); at < this.#batches.length; at++) {
      const batch = this.#batches[at] as StoredBatch;
      if (batch.baseOffset >= to) return;
      yield batch;
    }
  }

  firstAtOrAfter(time: number, fromOffset = this.#startOffset): ConsumerRecord | undefined {
    for (const batch of this.batches()) {
      if (batch.maxTimestamp < time) continue;
      const record = batch.records().find(({ offset, timestamp }) => timestamp >= time && offset >= fromOffset);
      if (record) return record;
    }
    return undefined;
  }

  abortedBetween(from: number, to: number): AbortedTransaction[] {
    return this.#aborted.filter(({ firstOffset, markerOffset }) => markerOffset >= from && firstOffset < to);
  }

  /** The batches whose records a `read_committed` consumer gets. */
  *committedBatches(from = this.#startOffset): Generator<StoredBatch, void> {
    for (const batch of this.batches(from, this.lastStableOffset))
      if (!batch.isControl && !batch.isAborted) yield batch;
  }

  deleteBefore(offset: number): void {
    if (offset <= this.#startOffset) return;
    this.#startOffset = offset;
    this.#aborted = this.#aborted.filter(({ markerOffset }) => markerOffset >= offset);
    this.replaceBatches(this.#batches.slice(this.#indexOf(offset)));
  }

  /** Frees all that it has counted. */
  delete(): void {
    this.replaceBatches([]);
    this.producers.clear();
  }

  replaceBatches(batches: StoredBatch[]): void {
    const sizeOf = (all: StoredBatch[]) => all.reduce((size, batch) => size + memoryOf(batch), 0);
    this.#memory.add(sizeOf(batches) - sizeOf(this.#batches));
    this.#batches = batches;
  }

  #push(batch: StoredBatch, leaderEpoch: number): void {
    batch.place(this.#endOffset, leaderEpoch);
    this.#batches.push(batch);
    this.#endOffset = batch.nextOffset;
    this.#memory.add(memoryOf(batch));
  }

  /** The first batch that ends after `offset`. */
  #indexOf(offset: number): number {
    let [low, high] = [0, this.#batches.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#batches[middle] as StoredBatch).nextOffset > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
