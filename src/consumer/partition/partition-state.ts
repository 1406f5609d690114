import type { KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import type { ResetStrategy } from "../reset-strategy.ts";
import { StateMachine } from "../state-machine.ts";
import { decodeCommitMetadata } from "./commit-metadata.ts";
import { aheadBefore, aheadFrom, type FinishedAhead, isFinishedAhead } from "./finished-ahead.ts";
import { type Delivery, type Position, Progress } from "./progress.ts";
import { type RecordDelivery, UnorderedProgress } from "./unordered-progress.ts";

const OWNERSHIP = {
  /** `onPartitionsAssigned` has not returned yet. */
  assigning: ["active", "revoking", "lost", "gone"],
  /** The only state in which records are fetched and delivered. */
  active: ["revoking", "lost", "gone"],
  /** About to go to another member. Its offsets can still be committed. */
  revoking: ["lost", "gone"],
  /** The group has taken it, and the listener has not been told yet. */
  lost: ["gone"],
  gone: [],
} as const;

export type Ownership = keyof typeof OWNERSHIP;

export interface Reset {
  readonly strategy: ResetStrategy;
  /** The group has no committed offset for the partition, so this is where it starts. */
  readonly isStart?: boolean;
  /** Set if the caller did not ask for the reset and must be warned of it. */
  readonly warning?: { readonly from: bigint; readonly because: string };
  /** For a reset by time: the end of the log before the time was looked up. It is used if no record is that late. */
  readonly endOffset?: bigint;
}

/** What a partition needs from a broker before it can be fetched. Each transition makes a new object. */
export type FetchState =
  | { readonly kind: "initializing" }
  | ({ readonly kind: "awaitReset" } & Reset)
  | { readonly kind: "awaitStartCommit" }
  | { readonly kind: "awaitValidation" }
  | { readonly kind: "fetching" };

/**
 * One assigned partition. Its fields change only through the transitions below, and each transition that could give
 * background work something to do calls `onChange`. So no caller has to remember to wake anything.
 */
export class PartitionState implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly name: string;
  /** Spaces out the retries of this partition's lookups and fetches. */
  readonly backoff: Backoff;
  readonly #onChange: (state: PartitionState) => void;
  readonly #ownership: StateMachine<Ownership>;
  #isPaused = false;
  #isAtLimit = false;
  #fetchState: FetchState = { kind: "initializing" };
  #fetchEpoch = 0;
  #progress: Progress | UnorderedProgress | undefined;
  #isUnordered = false;
  /** What a commit's metadata, or an earlier run, says is finished beyond the position. It is not delivered again. */
  #ahead: FinishedAhead | undefined;
  /** An unordered run of this consumer has stopped at the position, and had delivered the records up to here. */
  #unorderedEnd = -1n;
  #wentUnordered = false;
  #aheadRevision = 0;
  #isUncheckedSeek = false;
  #topicId = ZERO_UUID;
  #leaderEpoch = -1;
  #committed: bigint | undefined;
  /** Even the same offset must be committed again: its metadata has changed, or a failed commit may have been stored. */
  #isCommitStale = false;
  #endOffset: bigint | undefined;
  #preferredReplica: { readonly id: number; readonly until: number } | undefined;
  #error: KafkaError | undefined;
  #lastRetriedError: KafkaError | undefined;

  constructor(
    { topic, partition }: TopicPartition,
    ownership: "assigning" | "active",
    backoff: Backoff,
    onChange: (state: PartitionState) => void,
  ) {
    this.topic = topic;
    this.partition = partition;
    this.name = nameOf(this);
    this.backoff = backoff;
    this.#onChange = onChange;
    this.#ownership = new StateMachine<Ownership>(OWNERSHIP, ownership);
  }

  // Ownership

  get ownership(): Ownership {
    return this.#ownership.current;
  }

  /** Whether this consumer may still commit its offsets. */
  get isOwned(): boolean {
    return !this.#ownership.is("lost") && !this.#ownership.is("gone");
  }

  get isPaused(): boolean {
    return this.#isPaused;
  }

  /** `untilEnd` has read it to its end. That holds it back as a pause does, unseen by the caller. */
  get isAtLimit(): boolean {
    return this.#isAtLimit;
  }

  get isDeliverable(): boolean {
    return this.#ownership.is("active") && !this.#isPaused && !this.#isAtLimit;
  }

  changeOwnership(to: Ownership): void {
    if (this.#ownership.is(to)) return;
    this.#ownership.moveTo(to);
    if (to !== "gone") return void this.#onChange(this);
    this.#wentUnordered = this.#isUnordered || this.#unorderedEnd > (this.position?.offset ?? 0n);
    this.#restart({ kind: "initializing" });
  }

  setPaused(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return;
    this.#isPaused = isPaused;
    this.#onChange(this);
  }

  setAtLimit(isAtLimit: boolean): void {
    if (isAtLimit === this.#isAtLimit) return;
    this.#isAtLimit = isAtLimit;
    this.#onChange(this);
  }

  // Finding a position

  get fetchState(): FetchState {
    return this.#fetchState;
  }

  /** Grows whenever the records that were fetched ahead become invalid. */
  get fetchEpoch(): number {
    return this.#fetchEpoch;
  }

  /** The position is the caller's own choice, and no broker has accepted a fetch from it yet. */
  get isUncheckedSeek(): boolean {
    return this.#isUncheckedSeek;
  }

  /** The topic that the offsets belong to. A recreated topic has the same name and another id. */
  get topicId(): string {
    return this.#topicId;
  }

  /** The epoch of the leader that the position is validated against. */
  get leaderEpoch(): number {
    return this.#leaderEpoch;
  }

  /** The caller's `seek`. */
  seek(offset: bigint): void {
    // So the next commit includes this partition, even if the offset is the one committed last.
    this.#committed = undefined;
    this.#restart({ kind: "fetching" }, { offset, leaderEpoch: null });
    this.#isUncheckedSeek = true;
  }

  /** Goes on from a position that the consumer found by itself. Everything before it counts as finished. */
  startAt(position: Position, next: "fetching" | "awaitStartCommit" = "fetching"): void {
    this.#restart({ kind: next }, position);
  }

  startAtCommitted(position: Position, metadata = ""): void {
    this.#committed = position.offset;
    // Another consumer may have read it from an earlier leader, so it is validated again.
    this.#leaderEpoch = -1;
    const { topic, partition, topicId } = this;
    const ahead = decodeCommitMetadata({ topic, partition, topicId, offset: position.offset }, metadata);
    this.#restart({ kind: "fetching" }, position, ahead);
  }

  /** Goes back to a record whose transaction is aborted. What was delivered since then no longer counts. */
  restartAt(position: Position, ahead: FinishedAhead | undefined): void {
    this.#restart(
      { kind: this.#fetchState.kind === "awaitValidation" ? "awaitValidation" : "fetching" },
      position,
      ahead,
    );
  }

  /** Starts again from the group's committed offset, as when it was assigned. */
  forgetPosition(): void {
    this.#committed = undefined;
    this.#restart({ kind: "initializing" });
  }

  /** Forgets the position until ListOffsets has given a new one. */
  reset(reset: Reset): void {
    this.#restart({ ...reset, kind: "awaitReset" });
  }

  /** Ends "awaitValidation" or "awaitStartCommit". */
  confirmPosition(): void {
    this.#fetchState = { kind: "fetching" };
    this.backoff.reset();
    this.#onChange(this);
  }

  /** The broker took a fetch from the position. */
  markInRange(): void {
    this.#isUncheckedSeek = false;
  }

  /** If the id shows that the topic was recreated, the partition starts over with no offsets. Says whether it did. */
  changeTopicId(topicId: string): boolean {
    const isRecreated = this.#topicId !== ZERO_UUID && topicId !== ZERO_UUID;
    this.#topicId = topicId;
    if (isRecreated) {
      this.#committed = this.#endOffset = undefined;
      this.#restart({ kind: "initializing" });
    } else {
      this.#onChange(this);
    }
    return isRecreated;
  }

  /** The new leader may lack what was fetched ahead, and even what was delivered (KIP-320). */
  changeLeader(leaderEpoch: number): void {
    this.#leaderEpoch = leaderEpoch;
    this.#preferredReplica = undefined;
    this.#fetchEpoch++;
    this.backoff.reset();
    if (leaderEpoch >= 0 && this.position?.leaderEpoch !== null) this.#fetchState = { kind: "awaitValidation" };
    this.#onChange(this);
  }

  // Progress

  /** The next record to deliver. */
  get position(): Position | undefined {
    return this.#progress?.position;
  }

  /** What may be committed. */
  get finished(): Position | undefined {
    return this.#progress?.finished;
  }

  /** While the caller has unfinished records, only the caller may move the position. */
  get hasUnfinished(): boolean {
    return this.#progress?.hasUnfinished === true;
  }

  /** The offset last known to be stored for the group. */
  get committed(): bigint | undefined {
    return this.#committed;
  }

  get hasUncommitted(): boolean {
    if (!this.#progress) return false;
    // Comparing a bigint with undefined takes V8's slow path.
    if (this.#isCommitStale || this.#committed === undefined) return true;
    return this.#progress.finished.offset !== this.#committed;
  }

  /** Identifies the progress since the last seek or reset. */
  get progress(): Pick<Progress, "finished" | "finish"> | undefined {
    return this.#progress;
  }

  markDelivered(end: Position): Delivery {
    return (this.#progress as Progress).markDelivered(end);
  }

  finish(delivery: Delivery): void {
    const startsWork = this.#finishingStartsWork;
    delivery.progress.finish(delivery);
    if (startsWork) this.#onChange(this);
  }

  /** See `Progress.step`. It is also false if finishing could start some work, which only `finish` does. */
  step(delivery: Delivery): boolean {
    const progress = this.#progress;
    return (
      progress instanceof Progress && (progress.hasStepped || !this.#finishingStartsWork) && progress.step(delivery)
    );
  }

  /** Moves the position over offsets that have no record to deliver. */
  skipTo(end: Position): void {
    const startsWork = this.#finishingStartsWork;
    this.#progress?.skipTo(end);
    if (startsWork) this.#onChange(this);
  }

  /** Like `skipTo`, past a record that came from an earlier leader. The present one may lack it, and is asked again. */
  skipUnbuffered(end: Position): void {
    this.skipTo(end);
    this.changeLeader(this.#leaderEpoch);
  }

  /** The caller has committed `upTo`, so the delivered records before it are finished. */
  finishUpTo(upTo: Position): void {
    const startsWork = this.#finishingStartsWork;
    this.#progress?.finishUpTo(upTo);
    if (this.#isUnordered) this.#markAheadChanged();
    if (startsWork) this.#onChange(this);
  }

  /** Moves the position back to a delivered record that was not finished. */
  rewind(start: Position): void {
    (this.#progress as Progress | undefined)?.rewind(start);
    this.#onChange(this);
  }

  /** `aheadRevision` is the one from when the commit was asked for. */
  markCommitted(offset: bigint, aheadRevision = this.#aheadRevision): void {
    const isOutdated = aheadRevision !== this.#aheadRevision;
    if (offset === this.#committed && this.#isCommitStale === isOutdated) return;
    this.#committed = offset;
    this.#isCommitStale = isOutdated;
    this.#onChange(this);
  }

  /** A commit of `offset` got no clear response. */
  markMaybeCommitted(offset: bigint): void {
    if (offset === this.#committed) return;
    this.#isCommitStale = true;
    this.#onChange(this);
  }

  // Records that finish out of order

  get isUnordered(): boolean {
    return this.#isUnordered;
  }

  /** It is gone, and the caller may have finished records of it while earlier ones were unfinished. */
  get wentUnordered(): boolean {
    return this.#wentUnordered;
  }

  /** What is finished after `finished`, for the commit's metadata. */
  get finishedAhead(): FinishedAhead | undefined {
    const progress = this.#progress;
    if (progress instanceof UnorderedProgress) return progress.finishedAhead(this.#ahead);
    return progress && aheadFrom(this.#ahead, progress.finished.offset);
  }

  /** Grows when `finishedAhead` may have changed with no change of the finished offset. */
  get aheadRevision(): number {
    return this.#aheadRevision;
  }

  /** The most that the unfinished records can take in a commit's metadata. */
  get metadataBits(): number {
    return this.#progress instanceof UnorderedProgress ? this.#progress.metadataBits : 0;
  }

  /** From now on, records are delivered one by one and finish in any order. None may be unfinished. */
  beginUnordered(): void {
    if (this.#isUnordered) return;
    const { position } = this;
    this.#isUnordered = true;
    this.#progress = position && new UnorderedProgress(position);
  }

  /** The position goes back to the first unfinished record. The finished ones after it will be skipped. */
  endUnordered(): void {
    if (!this.#isUnordered) return;
    const { finished, position, hasUnfinished } = this;
    this.#ahead = this.finishedAhead;
    this.#isUnordered = false;
    this.#progress = finished && new Progress(finished);
    this.#unorderedEnd = position?.offset ?? -1n;
    if (hasUnfinished) this.#fetchEpoch++;
    this.#onChange(this);
  }

  markRecordDelivered(record: Position, end: Position): RecordDelivery {
    // The finished offset moves up to the record, if a gap comes before it.
    if (!this.hasUnfinished && record.offset !== this.position?.offset) this.skipTo(record);
    return (this.#progress as UnorderedProgress).markRecordDelivered(record, end);
  }

  finishRecord(delivery: RecordDelivery): void {
    if (delivery.progress !== this.#progress) return;
    const startsWork = this.#finishingStartsWork;
    delivery.progress.finish(delivery);
    this.#markAheadChanged();
    if (startsWork) this.#onChange(this);
  }

  /**
   * Whether the caller's commit of `offset` must be replaced by what is finished. When records finish in any order,
   * the offset after one of them says nothing about the others.
   */
  overridesCommitOf(offset: bigint): boolean {
    const progress = this.#progress;
    if (!progress) return this.#isUnordered;
    if (progress instanceof UnorderedProgress) return offset > progress.start.offset;
    return offset > progress.position.offset && offset <= this.#unorderedEnd;
  }

  /** Leaves out the records that were finished before the position was here. */
  withoutFinished<T extends Position>(records: T[]): T[] {
    const earlier = this.#ahead;
    if (!earlier) return records;
    // The log was truncated, and has other records at these offsets (KIP-320).
    const replaced = records.find(({ leaderEpoch }) => (leaderEpoch ?? -1) > earlier.leaderEpoch);
    const ahead = replaced ? aheadBefore(earlier, replaced.offset) : earlier;
    this.#ahead = ahead.end > (this.finished as Position).offset ? ahead : undefined;
    return records.filter(({ offset }) => !isFinishedAhead(ahead, offset));
  }

  #markAheadChanged(): void {
    this.#aheadRevision++;
    this.#isCommitStale = true;
  }

  // What brokers said

  /** The high watermark or, under `read_committed`, the last stable offset. */
  get endOffset(): bigint | undefined {
    return this.#endOffset;
  }

  /** An unordered run moves the position past records that have yet to get a handler, so its unfinished ones count too. */
  get lag(): bigint | null {
    const { position } = this;
    if (this.#endOffset === undefined || !position) return null;
    const unfinished = this.#progress instanceof UnorderedProgress ? this.#progress.unfinishedCount : 0;
    return (this.#endOffset > position.offset ? this.#endOffset - position.offset : 0n) + BigInt(unfinished);
  }

  /** The follower that the leader sent us to (KIP-392). */
  get preferredReplica(): { readonly id: number; readonly until: number } | undefined {
    return this.#preferredReplica;
  }

  /** An error for the caller, who gets it after the buffered records. Nothing is retried until then. */
  get error(): KafkaError | undefined {
    return this.#error;
  }

  /** For a timeout to name as its cause. */
  get lastRetriedError(): KafkaError | undefined {
    return this.#lastRetriedError;
  }

  updateEndOffset(endOffset: bigint): void {
    this.#endOffset = endOffset;
  }

  /** With undefined, fetches go to the leader. */
  preferReplica(replica: { readonly id: number; readonly until: number } | undefined): void {
    if (replica === this.#preferredReplica) return;
    this.#preferredReplica = replica;
    this.#onChange(this);
  }

  /** A request for this partition failed, and `backoff` says when to try again. */
  markRetrying(error?: KafkaError): void {
    this.#lastRetriedError = error ?? this.#lastRetriedError;
    this.#onChange(this);
  }

  fail(error: KafkaError): void {
    this.#error = error;
    this.#onChange(this);
  }

  takeError(): KafkaError | undefined {
    const error = this.#error;
    this.#error = undefined;
    this.#onChange(this);
    return error;
  }

  /** Finishing is on the path of every record, so it calls `onChange` only when that can start some work. */
  get #finishingStartsWork(): boolean {
    return !this.hasUncommitted || this.#fetchState.kind !== "fetching";
  }

  #restart(fetchState: FetchState, position?: Position, ahead?: FinishedAhead): void {
    // The stored metadata must be replaced, even if the new position is the committed offset.
    if (this.#ahead || this.#progress instanceof UnorderedProgress) this.#markAheadChanged();
    this.#fetchState = fetchState;
    this.#progress = position && (this.#isUnordered ? new UnorderedProgress(position) : new Progress(position));
    this.#ahead = ahead;
    this.#unorderedEnd = -1n;
    this.#fetchEpoch++;
    this.#isUncheckedSeek = false;
    this.#error = this.#lastRetriedError = undefined;
    this.backoff.reset();
    this.#onChange(this);
  }
}
