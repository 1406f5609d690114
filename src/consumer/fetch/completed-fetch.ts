import { KafkaError } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { describeNode, type Node } from "../../network/node.ts";
import type { Batch, BatchOptions } from "../../protocol/records/batch.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { type BatchPlace, explainAt, RecordSet } from "../../protocol/records/record-set.ts";
import type { Position } from "../partition/progress.ts";
import { type AbortedTransaction, AbortedTransactions } from "./aborted-transactions.ts";
import type { FetchMemory, Lease } from "./fetch-memory.ts";

/** Roughly what the objects of a decoded record, and of a header, take on the heap. */
export const RECORD_BYTES = 200;
export const HEADER_BYTES = 150;
const NO_BYTES = new Uint8Array(0);

export interface FetchedData {
  readonly node: Node;
  readonly arrivedAt: number;
  /** The shortest time that a fetch from this broker has taken. */
  readonly roundTripMs: number;
  /** Records below this are skipped: a batch comes whole, wherever in it the fetch began. */
  readonly startOffset: bigint;
  /** Empty unless reading committed records only. */
  readonly abortedTransactions: readonly AbortedTransaction[];
  readonly options: BatchOptions;
}

/** What one response held for one partition. It is decoded a little at a time, so that records die young. */
export class CompletedFetch {
  /** Its size on the wire. */
  readonly size: number;
  readonly #data: FetchedData;
  #bytes: Uint8Array;
  #lease: Lease | undefined;
  #set: RecordSet;
  #aborted: AbortedTransactions;
  #nextOffset: bigint;
  #reached: Position | undefined;
  /** The batch that is partly decoded. It has memory of its own, outside the frame. */
  #batch: Batch | undefined;
  #batchPlace: BatchPlace | undefined;
  #isDrained = false;
  #failure: unknown;

  constructor(bytes: Uint8Array, lease: Lease, data: FetchedData) {
    this.size = bytes.length;
    this.#data = data;
    this.#bytes = bytes;
    this.#lease = lease;
    this.#set = new RecordSet(bytes, data.options);
    this.#aborted = new AbortedTransactions(data.abortedTransactions);
    this.#nextOffset = data.startOffset;
  }

  get arrivedAt(): number {
    return this.#data.arrivedAt;
  }

  get roundTripMs(): number {
    return this.#data.roundTripMs;
  }

  get startOffset(): bigint {
    return this.#data.startOffset;
  }

  /** The first offset that is neither decoded nor in the open batch. */
  get resumeOffset(): bigint {
    return this.#batch?.nextOffset ?? this.#nextOffset;
  }

  /** How far decoding has come, control batches, aborted records and compacted gaps included. */
  get reached(): Position | undefined {
    return this.#reached;
  }

  get isDrained(): boolean {
    return this.#isDrained;
  }

  /** Why decoding can go no further. */
  get failure(): unknown {
    return this.#failure;
  }

  /** False once only the open batch is left. */
  get hasBytes(): boolean {
    return this.#lease !== undefined;
  }

  get openBatchBytes(): number {
    return this.#batch?.memoryBytes ?? 0;
  }

  get firstBatchBytes(): number {
    return this.#set.firstBatchBytes();
  }

  /** Where the fetch after this one begins; undefined if there is no whole batch. */
  endOffset(): bigint | undefined {
    return this.#set.nextOffset();
  }

  /**
   * Appends to `records` until it holds `limit`, or the new ones keep `maxBytes` alive. It appends at least one if
   * `records` is empty. Returns the bytes that they keep alive. The good records before a corrupt batch are kept.
   */
  read(records: ConsumerRecord[], limit: number, maxBytes: number): number {
    let bytes = 0;
    const hasRoom = () => records.length < limit && (records.length === 0 || bytes < maxBytes);
    try {
      // A transaction's marker is passed with the records before it, so that the position reaches the end of the log.
      while (hasRoom() || (!this.#batch && this.#set.isNextControlOrEnd())) {
        if (this.#batch) bytes += this.#readBatch(this.#batch, records, limit);
        else if (!this.#nextBatch()) break;
      }
    } catch (error) {
      this.#failure = this.#explain(error);
    }
    return bytes;
  }

  /** Closes the open batch. Decoding will go on from `offset`. */
  rewind(offset: bigint): void {
    this.#batch = this.#reached = undefined;
    this.#isDrained = false;
    this.#nextOffset = this.#data.startOffset;
    if (offset > this.#nextOffset) this.#nextOffset = offset;
    this.#scan(this.#bytes);
  }

  /** Copies its bytes if they keep a larger frame alive. */
  unpin(memory: FetchMemory): void {
    if (!this.#lease || this.#lease.bytes <= this.size) return;
    this.#scan(this.#bytes.slice());
    this.#lease.release();
    this.#lease = memory.lease(this.size);
  }

  /** Gives up its bytes, and keeps only the open batch. */
  release(): void {
    if (!this.#lease) return;
    this.#lease.release();
    this.#lease = undefined;
    this.#scan(NO_BYTES);
  }

  /** Starts again at the first batch, since only a scan from there shows which transactions were aborted. */
  #scan(bytes: Uint8Array): void {
    this.#bytes = bytes;
    this.#set = new RecordSet(bytes, this.#data.options);
    this.#aborted = new AbortedTransactions(this.#data.abortedTransactions);
    // A corrupt batch is found again by the new scan.
    if (this.#failure) this.#batch = this.#failure = undefined;
  }

  /** Opens the next batch, or skips it if it has nothing to deliver. False at the end. */
  #nextBatch(): boolean {
    const batch = this.#set.next();
    this.#isDrained = !batch;
    if (!batch) return false;
    const isAborted = this.#aborted.isAborted(batch);
    if (isAborted || batch.isControl || batch.nextOffset <= this.#nextOffset) this.#reach(batch.nextOffset, batch);
    else [this.#batch, this.#batchPlace] = [batch, this.#set.currentPlace()];
    return true;
  }

  #readBatch(batch: Batch, records: ConsumerRecord[], limit: number): number {
    const start = records.length;
    let headersBefore = 0;
    let isDone = false;
    try {
      do {
        if (records.length === start) headersBefore = batch.headersRead;
        isDone = batch.read(records, limit);
      } while (this.#dropEarlier(records, start) && !isDone);
    } finally {
      this.#dropEarlier(records, start);
      // From the header once it is done, and not from the last record: compaction may have removed the tail.
      if (isDone) this.#reach(batch.nextOffset, batch);
      else if (records.length > start) this.#reach((records.at(-1) as ConsumerRecord).offset + 1n, batch);
    }
    if (isDone) this.#batch = undefined;
    const count = records.length - start;
    return count && batch.memoryBytes + count * RECORD_BYTES + (batch.headersRead - headersBefore) * HEADER_BYTES;
  }

  /** Removes the records from `start` on that lie before the wanted offset. Says whether there were any. */
  #dropEarlier(records: ConsumerRecord[], start: number): boolean {
    let wanted = start;
    while (wanted < records.length && (records[wanted] as ConsumerRecord).offset < this.#nextOffset) wanted++;
    if (wanted > start) records.splice(start, wanted - start);
    return wanted > start;
  }

  #reach(offset: bigint, { leaderEpoch }: Batch): void {
    if (offset <= this.#nextOffset) return;
    this.#nextOffset = offset;
    this.#reached = { offset, leaderEpoch };
  }

  #explain(thrown: unknown): unknown {
    const { options, node } = this.#data;
    const error = explainAt(thrown, (this.#batch && this.#batchPlace) ?? this.#set.currentPlace());
    if (!(error instanceof KafkaError)) return error;
    const skip = `seek to ${this.#batch?.nextOffset ?? this.#set.offsetAfterCurrent()} to give the batch up.`;
    let advice = `Seek to the same offset to fetch it again, or ${skip}`;
    if (error.code === "BATCH_TOO_LARGE") advice = `Raise batch.decompressed.max.bytes, or ${skip}`;
    if (error.code === "TOO_MANY_HEADERS") advice = `To go on, ${skip}`;
    const message = `${nameOf(options)} from ${describeNode(node)} stops at offset ${this.#nextOffset}. ${error.message} ${advice}`;
    const { topic, partition } = options;
    return new KafkaError(error.code, message, { topic, partition, offset: this.#nextOffset, cause: error.cause });
  }
}
