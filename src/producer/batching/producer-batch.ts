import { EMPTY_BYTES, isBytes } from "../../common/bytes.ts";
import { withCallerStack } from "../../common/caller-stack.ts";
import { jsonFields } from "../../common/json.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { Compression } from "../../compression/compress.ts";
import { type BatchFormat, BatchWriter, type ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { BatchOverrides } from "../overrides.ts";

/** Where a record was written. */
export interface RecordMetadata extends TopicPartition {
  /** -1n with `acks` 0, since the broker sends no response. */
  readonly offset: bigint;
  /** The record's timestamp, or the broker's time if the topic has `LogAppendTime`. */
  readonly timestamp: number;
}

/** A class, so that `toJSON` costs a record nothing. */
class JsonRecordMetadata implements RecordMetadata {
  // Declared, not defined: a defined field would be set twice for every record.
  declare readonly topic: string;
  declare readonly partition: number;
  declare readonly offset: bigint;
  declare readonly timestamp: number;

  constructor({ topic, partition }: TopicPartition, offset: bigint, timestamp: number) {
    this.topic = topic;
    this.partition = partition;
    this.offset = offset;
    this.timestamp = timestamp;
  }

  toJSON(): object {
    return jsonFields(this);
  }
}

/** The result of a send with overrides. */
export interface DetailedMetadata extends RecordMetadata {
  /** -1 unless the topic has `LogAppendTime`. */
  readonly logAppendTime: number;
  readonly logStartOffset: bigint;
}

/** The batch that a record was appended to. If the record must wait or has failed, the promise of its send. */
export type Placement = ProducerBatch | Promise<RecordMetadata>;

export type Outcome =
  | { readonly baseOffset: bigint; readonly logAppendTime: number; readonly logStartOffset: bigint }
  | { readonly error: unknown };

export interface ProducerFormat extends Omit<BatchFormat, "compression"> {
  readonly compression: Compression | undefined;
}

export interface SequenceState {
  readonly identity: ProducerIdentity;
  readonly baseSequence: number;
}

/** Records that travel to one partition together, and the promises of their sends. */
export class ProducerBatch {
  readonly createdAt: number;
  /** When `delivery.timeout.ms` ends, on the scale of `RunningTime`. */
  readonly expiresAt: number;
  /** Resolves, and never rejects, once every record has its outcome. */
  readonly settled: Promise<unknown>;
  readonly writer: BatchWriter;
  readonly overrides: BatchOverrides | undefined;
  /** A closed batch takes no more records. */
  isClosed = false;
  isInFlight = false;
  isCompressing = false;
  wasSent = false;
  retries = 0;
  /** Assigned at the first send. Retries keep it, so that the broker can detect a duplicate. */
  sequenceState: SequenceState | undefined;

  readonly #partition: TopicPartition;
  readonly #format: ProducerFormat;
  readonly #compression: Compression | undefined;
  #resolve!: (value?: unknown) => void;
  #outcome: Outcome | undefined;
  /** Where each record went, if the batch was split. */
  #moved: { batch: ProducerBatch; index: number }[] | undefined;
  readonly #promisedIndexes: number[] = [];
  #resultsGiven = 0;
  /** Undefined until it is compressed, and empty once the writer has its own copy. */
  #compressed: Uint8Array | undefined;

  constructor(
    partition: TopicPartition,
    format: ProducerFormat,
    expectedSize: number,
    createdAt: number,
    expiresAt: number,
    overrides: BatchOverrides | undefined,
  ) {
    this.#partition = partition;
    this.#format = format;
    this.overrides = overrides;
    this.#compression = (overrides ?? format).compression;
    const compression = this.#compression && { type: this.#compression.type, compress: () => this.#takeCompressed() };
    this.writer = new BatchWriter({ ...format, compression }, expectedSize);
    this.createdAt = createdAt;
    this.expiresAt = expiresAt;
    this.settled = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  get count(): number {
    return this.writer.timestamps.length;
  }

  get wasSplit(): boolean {
    return this.#moved !== undefined;
  }

  get isSettled(): boolean {
    return this.#outcome !== undefined;
  }

  /** Closes the batch and compresses it, unless that is done. Gives a promise only if the compressor does. */
  compress(): Promise<void> | undefined {
    if (!this.#compression || this.#compressed) return undefined;
    this.isClosed = true;
    const result = this.#compression.compress(this.writer.records);
    if (isBytes(result)) {
      this.#compressed = result;
      return undefined;
    }
    this.isCompressing = true;
    return result.then((compressed) => {
      this.#compressed = compressed;
      this.isCompressing = false;
    });
  }

  #takeCompressed(): Uint8Array {
    const compressed = this.#compressed as Uint8Array;
    this.#compressed = EMPTY_BYTES;
    return compressed;
  }

  /** Promise callbacks run in the order in which they were added, so all records share one callback. */
  promiseOfLastRecord(): Promise<RecordMetadata> {
    this.#promisedIndexes.push(this.count - 1);
    return this.settled.then(this.#nextResult);
  }

  readonly #nextResult = () => {
    try {
      return this.resultOf(this.#promisedIndexes[this.#resultsGiven++] as number);
    } catch (error) {
      throw withCallerStack(error);
    }
  };

  /** Call this only after the batch has settled. Throws if the record failed. */
  resultOf(index: number): RecordMetadata {
    const moved = this.#moved?.[index];
    if (moved) return moved.batch.resultOf(moved.index);
    const outcome = this.#outcome as Outcome;
    if ("error" in outcome) throw outcome.error;
    const { baseOffset, logAppendTime, logStartOffset } = outcome;
    const offset = baseOffset < 0n ? -1n : baseOffset + BigInt(index | 0);
    const timestamp = logAppendTime < 0 ? (this.writer.timestamps[index] as number) : logAppendTime;
    if (!this.overrides) return new JsonRecordMetadata(this.#partition, offset, timestamp);
    const { topic, partition } = this.#partition;
    const detailed: DetailedMetadata = { topic, partition, offset, timestamp, logAppendTime, logStartOffset };
    return detailed;
  }

  settle(outcome: Outcome): void {
    this.#outcome = outcome;
    this.#resolve();
  }

  /** Moves the records to new batches, one for each value of `pieceOf`. This batch settles when they all have. */
  split<Piece>(pieceOf: (index: number) => Piece): Map<Piece, ProducerBatch> {
    const pieces = new Map<Piece, ProducerBatch>();
    const moved: { batch: ProducerBatch; index: number }[] = [];
    this.writer.distribute((index) => {
      const piece = pieceOf(index);
      const batch =
        pieces.get(piece) ??
        new ProducerBatch(this.#partition, this.#format, 0, this.createdAt, this.expiresAt, this.overrides);
      pieces.set(piece, batch);
      batch.isClosed = true;
      batch.wasSent = true;
      moved.push({ batch, index: batch.count });
      return batch.writer;
    });
    this.#moved = moved;
    this.#resolve(Promise.all([...pieces.values()].map(({ settled }) => settled)));
    return pieces;
  }
}

export function promiseOf(placement: Placement): Promise<RecordMetadata> {
  return placement instanceof Promise ? placement : placement.promiseOfLastRecord();
}
