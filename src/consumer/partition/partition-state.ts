import type { KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import type { AnyRecord, DecodedRecords } from "../fetch/decoded-records.ts";
import { type BufferOptions, PartitionBuffer } from "../fetch/partition-buffer.ts";
import type { ResetStrategy } from "../reset-strategy.ts";
import type { Position } from "./progress.ts";

/** Records are delivered only while a partition is "active". In the states around it, listeners run or are awaited. */
export type Ownership = "assigning" | "active" | "revoking" | "lost" | "gone";

/** What must be asked of a broker before fetching. An answer counts only if the same object is still in place. */
export type FetchState = { inFlight?: boolean } & (
  | { readonly kind: "committed" }
  | { readonly kind: "validation" }
  | {
      readonly kind: "reset";
      readonly strategy: ResetStrategy;
      /** Set if the reset is not the caller's wish, and may pass over records. */
      readonly skipping?: { readonly from: bigint; readonly because: string };
    }
);

/**
 * One assigned partition. Three offsets move through it, in this order: `finished`, which may be committed;
 * `position`, the next to hand over; and the buffer's `fetchOffset`.
 */
export class PartitionState implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly name: string;
  ownership: Ownership;
  paused = false;

  /** The topic that the offsets belong to. One that is deleted and made again has the same name and another id. */
  topicId = ZERO_UUID;
  /** The leader's epoch when the position was last known to be in its log. */
  validatedEpoch = -1;
  need: FetchState | undefined = { kind: "committed" };
  position: Position | undefined;
  finished: Position | undefined;
  /** The offset last known to be stored for the group. */
  committed: bigint | undefined;
  buffer: PartitionBuffer | undefined;

  /** The high watermark or, when reading committed records only, the last stable offset. */
  endOffset: bigint | undefined;
  preferredReplica: { readonly id: number; readonly until: number } | undefined;
  /** When a fetch last brought records; those that have waited longest are asked for first. */
  servedAt = -1;
  /** Waits for the caller, after any records that are buffered. Nothing is tried again until the caller has had it. */
  error: KafkaError | undefined;
  readonly backoff: Backoff;
  /** The last failure that was retried, for a timeout to name. */
  lastFailure: KafkaError | undefined;

  readonly #bufferOptions: BufferOptions;

  constructor(
    { topic, partition }: TopicPartition,
    ownership: Ownership,
    backoff: Backoff,
    bufferOptions: BufferOptions,
  ) {
    this.topic = topic;
    this.partition = partition;
    this.name = nameOf(this);
    this.ownership = ownership;
    this.backoff = backoff;
    this.#bufferOptions = bufferOptions;
  }

  get isDeliverable(): boolean {
    return this.ownership === "active" && !this.paused;
  }

  /** Whether its offsets are still ours to commit. */
  get isOwned(): boolean {
    return this.ownership !== "lost" && this.ownership !== "gone";
  }

  /** Whether records are handed over and not finished. Until they are, only the caller may move the position. */
  get isInCallersHands(): boolean {
    return this.position !== undefined && this.finished !== undefined && this.finished.offset < this.position.offset;
  }

  get lag(): bigint | null {
    if (this.endOffset === undefined || !this.position) return null;
    return this.endOffset > this.position.offset ? this.endOffset - this.position.offset : 0n;
  }

  /** Goes on from `position`. All before it counts as finished, and nothing after. */
  seek(position: Position): void {
    this.#startOver(undefined);
    this.position = position;
    this.finished = position;
    this.dropBuffered();
  }

  /** Forgets the position until ListOffsets has given a new one. */
  reset(strategy: ResetStrategy, skipping?: { from: bigint; because: string }): void {
    this.#startOver({ kind: "reset", strategy, skipping });
  }

  /** Forgets the position, and starts as if just assigned. */
  forgetPosition(): void {
    this.#startOver({ kind: "committed" });
  }

  /** Throws away what was fetched ahead. It is fetched again, from the position. */
  dropBuffered(): void {
    this.buffer?.discard();
    this.buffer = this.position && new PartitionBuffer(this.position.offset, this.#bufferOptions);
  }

  /** Moves the position past the next `count` records of a chunk. */
  markDelivered(chunk: DecodedRecords, count: number): void {
    chunk.next += count;
    if (chunk.isUsedUp) {
      this.position = chunk.end ?? this.position;
    } else {
      const { offset, leaderEpoch } = chunk.records[chunk.next - 1] as AnyRecord;
      this.position = { offset: offset + 1n, leaderEpoch };
    }
  }

  /** Moves past offsets that hold nothing to deliver. With no record in the caller's hands, they are finished too. */
  passOver(chunk: DecodedRecords): void {
    const isSettled = !this.isInCallersHands;
    this.markDelivered(chunk, 0);
    if (isSettled) this.finish();
  }

  /** Returns the position to a record that was handed over and not finished. */
  takeBack(record: AnyRecord): void {
    const chunk = this.buffer?.chunk;
    const at = chunk?.records.lastIndexOf(record, chunk.next) ?? -1;
    this.position = { offset: record.offset, leaderEpoch: record.leaderEpoch };
    if (chunk && at >= 0) chunk.next = at;
    else this.dropBuffered();
    if (this.need) this.#bufferOptions.wake();
  }

  /** Counts what was handed over as finished; or with `upTo`, the part of it below that. */
  finish(upTo?: Position): void {
    const reached = upTo && this.position && upTo.offset < this.position.offset ? upTo : this.position;
    if (reached && this.finished && reached.offset > this.finished.offset) this.finished = reached;
    if (this.need) this.#bufferOptions.wake();
  }

  #startOver(need: FetchState | undefined): void {
    this.need = need;
    this.position = undefined;
    this.finished = undefined;
    this.error = undefined;
    this.lastFailure = undefined;
    this.backoff.reset();
    this.dropBuffered();
  }
}
