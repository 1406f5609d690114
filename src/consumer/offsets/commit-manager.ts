import type { ExplicitOffset } from "../../cluster/arguments.ts";
import type { CallOptions } from "../../cluster/calls.ts";
import type { StoredOffset } from "../../cluster/committed-offsets.ts";
import { hasCode, isRetriable, KafkaError, messageOf } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { nameOf, namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";
import type { Subscription } from "../subscription.ts";
import type { CommitEntry, CommitQueue } from "./commit-queue.ts";

/** Decides what is committed, and when: on the caller's call, on a timer, and before partitions are given up. */
export class CommitManager implements Manager {
  readonly queue: CommitQueue;
  readonly #cluster: ConsumerCluster;
  readonly #subscription: Subscription;
  readonly #assignment: Assignment;
  /** The partitions whose finished offset may differ from the committed one. */
  readonly #uncommitted = new Set<PartitionState>();
  /** The names of partitions that went while their records finished out of order. A late handler must not commit them. */
  readonly #goneUnordered = new Set<string>();
  #allCommittedAt = -Infinity;
  #nextAutoCommitAt: number | undefined;
  /** Set while a run commits in transactions. It ends the open one before partitions are given up. */
  #endTransaction: ((states: readonly PartitionState[]) => RequestFuture<void>) | undefined;
  #isAutoCommitSuspended = false;

  constructor(cluster: ConsumerCluster, subscription: Subscription, assignment: Assignment, queue: CommitQueue) {
    this.queue = queue;
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#assignment = assignment;
    assignment.onChange((state) => {
      if (state.hasUncommitted) this.#uncommitted.add(state);
      else this.#uncommitted.delete(state);
      if (state.ownership !== "gone") return;
      if (state.wentUnordered) this.#goneUnordered.add(state.name);
      else this.#goneUnordered.delete(state.name);
    });
  }

  /** Retries until the call's deadline. Without offsets, it commits all that is finished. */
  sync(offsets: readonly ExplicitOffset[] | undefined, options: CallOptions): RequestFuture<void> {
    return this.#retry(this.#prepare(offsets), options);
  }

  /** One try. */
  once(offsets: readonly ExplicitOffset[] | undefined): RequestFuture<void> {
    return this.#prepare(offsets)();
  }

  fetchCommitted(partitions: readonly TopicPartition[]): RequestFuture<StoredOffset>[] {
    return this.queue.fetchCommitted(partitions);
  }

  get isHandedOver(): boolean {
    return this.#endTransaction !== undefined;
  }

  /**
   * Leaves all commits to a run's transactions, until `handBack`. What is finished may then be in a transaction that is
   * still open. The result is done when no earlier commit is on its way.
   */
  handOver(endTransaction: (states: readonly PartitionState[]) => RequestFuture<void>): RequestFuture<void> {
    const last = this.beforeRelease(this.#assignment.all());
    this.#endTransaction = endTransaction;
    this.#isAutoCommitSuspended = true;
    return last.compose(() => this.queue.flush());
  }

  /** Auto commit stays suspended: if the producer was fenced, it could move a successor's offsets back. */
  handBack(): void {
    this.#endTransaction = undefined;
  }

  /** The caller reads without transactions. */
  resumeAutoCommit(): void {
    if (!this.#isAutoCommitSuspended) return;
    this.#isAutoCommitSuspended = false;
    this.#cluster.scheduler.wake();
  }

  /** What a transaction commits for a partition. */
  entryAt(state: PartitionState, position: Position): CommitEntry {
    const { topic, partition, topicId } = state;
    return this.queue.encode(finishedEntry(state) ?? { topic, partition, topicId, ...position, metadata: "", state });
  }

  advance(now: number): number {
    const { settings, clock } = this.#cluster.context;
    if (!this.#isAuto) return Infinity;
    // An interval of 0 would otherwise commit in a loop.
    const intervalMs = Math.max(settings["auto.commit.interval.ms"], settings["retry.backoff.ms"], 1);
    this.#nextAutoCommitAt ??= now + intervalMs;
    if (now < this.#nextAutoCommitAt) return this.#nextAutoCommitAt;

    this.#nextAutoCommitAt = Infinity;
    const again = () => {
      this.#nextAutoCommitAt = clock.now() + intervalMs;
      this.#cluster.scheduler.wake();
    };
    // A listener that is still running may be about to seek.
    const states = this.#partitionsToCommit().filter(({ ownership }) => ownership !== "assigning");
    this.queue
      .prepare(this.#finished(states))()
      .addListener({
        onSuccess: again,
        onFailure: (error) => {
          if (!hasCode(error, "REBALANCE_IN_PROGRESS", "CLOSED")) this.#warn("An automatic commit failed", error);
          again();
        },
      });
    return Infinity;
  }

  /**
   * One try at committing where partitions start. It fails only if another try is worthwhile: a consumer that may never
   * commit is warned and reads on, as it does after any automatic commit.
   */
  commitStart(states: readonly PartitionState[]): RequestFuture<void> {
    return this.queue
      .prepare(this.#finished(states))()
      .compose(
        () => {},
        (error) => {
          if (isRetriable(error)) throw error;
          if (states.some(({ isOwned }) => isOwned) && !hasCode(error, "CLOSED"))
            this.#warn(`The starting offsets of ${namesOf(states)} were not committed`, error);
        },
      );
  }

  /**
   * With auto commit on, commits what is finished of partitions that are about to go. Never fails: the partitions go
   * whatever happens, and a warning says that their records will come again.
   */
  beforeRelease(states: readonly PartitionState[], timeoutMs?: number): RequestFuture<void> {
    if (this.#endTransaction) return this.#endTransaction(states);
    const unsaved = this.#isAuto ? states.filter(({ hasUncommitted }) => hasUncommitted) : [];
    return this.#retry(this.queue.prepare(this.#finished(unsaved)), { timeoutMs, isInternal: true }).compose(
      () => {},
      (error) =>
        this.#warn(
          `The last offsets of ${namesOf(unsaved)} were not committed, so some records may be delivered again`,
          error,
        ),
    );
  }

  get #isAuto(): boolean {
    return this.#cluster.context.settings["enable.auto.commit"] === true && !this.#isAutoCommitSuspended;
  }

  #retry(tryOnce: () => RequestFuture<void>, options: CallOptions & { isInternal?: boolean }): RequestFuture<void> {
    let lastTry: RequestFuture<void> | undefined;
    const attempt = () => (lastTry = tryOnce());
    const result = this.#cluster.calls.run({ ...options, what: "Committing offsets", attempt });
    result.addListener({ onFailure: () => this.queue.withdraw(lastTry) });
    return result;
  }

  #prepare(offsets: readonly ExplicitOffset[] | undefined): () => RequestFuture<void> {
    if (this.isHandedOver) {
      const message =
        "Cannot commit during a run with the option transaction: it commits the offsets in its transactions.";
      throw new KafkaError("ILLEGAL_STATE", message);
    }
    if (!offsets) return this.queue.prepare(this.#finished(this.#partitionsToCommit()));
    const gone = offsets.filter((offset) => !this.#assignment.get(offset) && this.#goneUnordered.has(nameOf(offset)));
    if (gone.length > 0) {
      const why = "their records were handled out of order, and this consumer no longer knows which are finished";
      throw new KafkaError("COMMIT_FAILED", `Cannot commit ${namesOf(gone)}: ${why}.`);
    }
    const entries = offsets.flatMap((offset) => this.#explicitEntry(offset) ?? []);
    return this.queue.prepare(() => entries);
  }

  #explicitEntry(given: ExplicitOffset): CommitEntry | undefined {
    const state = this.#assignment.get(given);
    if (!state) return { ...given, state, topicId: ZERO_UUID };
    // Otherwise the next automatic commit would move the group's offset back.
    state.finishUpTo({ offset: given.offset, leaderEpoch: given.leaderEpoch });
    const isFinished = given.offset === state.finished?.offset;
    if (!isFinished && !state.overridesCommitOf(given.offset)) return { ...given, state, topicId: state.topicId };
    const entry = finishedEntry(state);
    // The caller's own metadata takes the place of ours.
    const ahead = given.metadata === "" ? entry?.ahead : undefined;
    return entry && { ...entry, ...(isFinished && given), metadata: given.metadata, ahead };
  }

  /** Those that have moved. Once in each `auto.commit.interval.ms` it is all, or an idle one's offset could expire. */
  #partitionsToCommit(): PartitionState[] {
    const { settings, clock } = this.#cluster.context;
    const now = clock.now();
    if (now < this.#allCommittedAt + settings["auto.commit.interval.ms"]) return [...this.#uncommitted];
    this.#allCommittedAt = now;
    return this.#assignment.all();
  }

  /** The finished offsets as they are now. Each try leaves out those whose topic has been deleted since. */
  #finished(states: readonly PartitionState[]): () => CommitEntry[] {
    const { metadata } = this.#cluster;
    const entries = states.flatMap((state) => finishedEntry(state) ?? []);
    const isDeleted = ({ topic, topicId }: CommitEntry) => {
      const known = metadata.topic(topic);
      if (!known) return this.#subscription.type === "pattern";
      return known.error
        ? known.error.code === "UNKNOWN_TOPIC_OR_PARTITION"
        : topicId !== ZERO_UUID && known.id !== topicId;
    };
    return () => entries.filter((entry) => !isDeleted(entry));
  }

  #warn(what: string, error: unknown): void {
    const subject = `${what} ${(error as { code?: string }).code}`;
    this.#cluster.context.log.warnOngoing(subject, `${what}. ${messageOf(error)}`);
  }
}

function finishedEntry(state: PartitionState): CommitEntry | undefined {
  const { topic, partition, topicId, finished, finishedAhead: ahead, aheadRevision } = state;
  if (!finished) return undefined;
  const { offset, leaderEpoch } = finished;
  return { topic, partition, topicId, offset, leaderEpoch, metadata: "", ahead, aheadRevision, state };
}
