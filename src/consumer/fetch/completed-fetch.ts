import { KafkaError } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { describeNode, type Node } from "../../network/node.ts";
import type { Batch, BatchOptions } from "../../protocol/records/batch.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { RecordSet } from "../../protocol/records/record-set.ts";
import type { Position } from "../partition/progress.ts";
import { type AbortedTransaction, AbortedTransactions } from "./aborted-transactions.ts";
import type { FetchMemory, Lease } from "./fetch-memory.ts";

export interface FetchedData {
  readonly node: Node;
  readonly records: Uint8Array;
  /** Records below this are passed over: a batch comes whole, wherever in it the fetch began. */
  readonly startOffset: bigint;
  /** Empty unless reading committed records only. */
  readonly abortedTransactions: readonly AbortedTransaction[];
  readonly options: BatchOptions;
}

/** What one response held for one partition, decoded a little at a time so that records die young. */
export class CompletedFetch {
  /** How far decoding has come, control batches, aborted records and compacted gaps included. */
  reached: Position | undefined;
  isDrained = false;
  /** Why decoding can go no further. */
  failure: unknown;
  /** What the last `read` had to keep decompressed. */
  decompressedBytes = 0;
  readonly #data: FetchedData;
  readonly #lease: Lease;
  readonly #set: RecordSet;
  readonly #aborted: AbortedTransactions;
  #nextOffset: bigint;
  #batch: Batch | undefined;

  constructor(data: FetchedData, lease: Lease) {
    this.#data = data;
    this.#lease = lease;
    this.#set = new RecordSet(data.records, data.options);
    this.#aborted = new AbortedTransactions(data.abortedTransactions);
    this.#nextOffset = data.startOffset;
  }

  get size(): number {
    return this.#data.records.length;
  }

  /** Whether it keeps much more alive than its own bytes. */
  get pinsFrame(): boolean {
    return this.#lease.bytes > this.size;
  }

  /** The size of the batch that is partly read, once decompressed. */
  get openBatchBytes(): number {
    return this.#batch?.decompressedBytes ?? 0;
  }

  /** Where the fetch after this one begins; undefined if there is no whole batch. */
  endOffset(): bigint | undefined {
    return this.#set.nextOffset();
  }

  /** Up to `limit` records; fewer once `maxDecompressed` bytes are open. The good ones before a fault are kept. */
  read(limit: number, maxDecompressed: number): ConsumerRecord[] {
    const records: ConsumerRecord[] = [];
    this.decompressedBytes = 0;
    try {
      // The next batch is opened even when there is no room left, so that a closing marker is passed with its records.
      while (
        this.#open() &&
        records.length < limit &&
        (records.length === 0 || this.decompressedBytes < maxDecompressed)
      ) {
        if (records.length === 0) this.decompressedBytes = 0;
        this.#readBatch(this.#batch as Batch, records, limit);
      }
    } catch (error) {
      this.failure = this.#explain(error);
    }
    return records;
  }

  /** The same from `offset` on, in memory of its own, so that the rest of the frame can go. */
  copy(offset: bigint, budget: FetchMemory): CompletedFetch {
    const { records, startOffset } = this.#data;
    const data = { ...this.#data, records: records.slice(), startOffset: offset > startOffset ? offset : startOffset };
    return new CompletedFetch(data, budget.lease(records.length));
  }

  /** Says whether its frame is free now. */
  release(): boolean {
    return this.#lease.release();
  }

  /** Finds the next batch with records to deliver. */
  #open(): boolean {
    while (!this.#batch) {
      const batch = this.#set.next();
      this.isDrained = !batch;
      if (!batch) return false;
      const isAborted = this.#aborted.isAborted(batch);
      if (isAborted || batch.isControl || batch.nextOffset <= this.#nextOffset) this.#reach(batch.nextOffset, batch);
      else this.#batch = batch;
    }
    return true;
  }

  #readBatch(batch: Batch, records: ConsumerRecord[], limit: number): void {
    const start = records.length;
    let isDone = false;
    try {
      isDone = batch.read(records, limit);
    } finally {
      let wanted = start;
      while (wanted < records.length && (records[wanted] as ConsumerRecord).offset < this.#nextOffset) wanted++;
      if (wanted > start) records.splice(start, wanted - start);
      this.decompressedBytes += batch.decompressedBytes;
      // From the header once it is done, and not from the last record: compaction may have removed the tail.
      if (isDone) this.#reach(batch.nextOffset, batch);
      else if (records.length > start) this.#reach((records.at(-1) as ConsumerRecord).offset + 1n, batch);
    }
    if (isDone) this.#batch = undefined;
  }

  #reach(offset: bigint, { leaderEpoch }: Batch): void {
    if (offset <= this.#nextOffset) return;
    this.#nextOffset = offset;
    this.reached = { offset, leaderEpoch };
  }

  #explain(thrown: unknown): unknown {
    const error = this.#set.explain(thrown);
    if (!(error instanceof KafkaError)) return error;
    const { options, node } = this.#data;
    const skip = `seek to ${this.#set.offsetAfterCurrent()} to give the batch up.`;
    const advice =
      error.code === "BATCH_TOO_LARGE"
        ? `Raise batch.decompressed.max.bytes, or ${skip}`
        : `Seek to the same offset to fetch it again, or ${skip}`;
    const message = `${nameOf(options)} from ${describeNode(node)} stops at offset ${this.#nextOffset}. ${error.message} ${advice}`;
    const { topic, partition } = options;
    return new KafkaError(error.code, message, { topic, partition, offset: this.#nextOffset, cause: error.cause });
  }
}
