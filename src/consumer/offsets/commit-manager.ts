import type { ExplicitOffset } from "../../cluster/arguments.ts";
import type { CallOptions } from "../../cluster/calls.ts";
import { hasCode, messageOf } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { namesOf } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { SubscriptionState } from "../subscription.ts";
import type { CommitEntry, CommitQueue } from "./commit-queue.ts";

/** What is committed, and when: at the caller's word, on a timer, and before partitions are given up. */
export class CommitManager implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #subscription: SubscriptionState;
  readonly #commitQueue: CommitQueue;
  #nextAutoCommitAt: number | undefined;

  constructor(cluster: ConsumerCluster, subscription: SubscriptionState, commitQueue: CommitQueue) {
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#commitQueue = commitQueue;
  }

  /** Without offsets, of all that is finished. */
  sync(offsets: readonly ExplicitOffset[] | undefined, options: CallOptions): RequestFuture<void> {
    const tryOnce = this.#prepare(offsets);
    let lastTry: RequestFuture<void> | undefined;
    const result = this.#cluster.calls.run({
      ...options,
      what: "Committing offsets",
      attempt: () => (lastTry = tryOnce()),
    });
    result.addListener({ onFailure: () => this.#commitQueue.withdraw(lastTry) });
    return result;
  }

  /** One try. */
  once(offsets: readonly ExplicitOffset[] | undefined): RequestFuture<void> {
    return this.#prepare(offsets)();
  }

  advance(now: number): number {
    const { settings, clock } = this.#cluster.context;
    if (!settings["enable.auto.commit"]) return Infinity;
    // An interval of 0 would otherwise commit in a loop.
    const intervalMs = Math.max(settings["auto.commit.interval.ms"], settings["retry.backoff.ms"], 1);
    this.#nextAutoCommitAt ??= now + intervalMs;
    if (now < this.#nextAutoCommitAt) return this.#nextAutoCommitAt;

    this.#nextAutoCommitAt = Infinity;
    const again = () => {
      this.#nextAutoCommitAt = clock.now() + intervalMs;
      this.#cluster.scheduler.wake();
    };
    this.#prepare(undefined)().addListener({
      onSuccess: again,
      onFailure: (error) => {
        if (!hasCode(error, "REBALANCE_IN_PROGRESS", "CLOSED")) this.#warn("An automatic commit failed", error);
        again();
      },
    });
    return Infinity;
  }

  /**
   * With auto commit on, commits what is finished of partitions that are about to go. Never fails: the partitions go
   * whatever happens, and a warning says that their records will come again.
   */
  beforeRelease(states: readonly PartitionState[], timeoutMs?: number): RequestFuture<void> {
    const { context, calls } = this.#cluster;
    const unsaved = context.settings["enable.auto.commit"]
      ? states.filter(({ finished, committed }) => finished?.offset !== committed)
      : [];
    const attempt = this.#commitQueue.prepare(this.#finished(unsaved));
    return calls.run({ what: "Committing offsets", attempt, timeoutMs, isInternal: true }).compose(
      () => {},
      (error) =>
        this.#warn(
          `The last offsets of ${namesOf(unsaved)} were not committed, so their records may come again`,
          error,
        ),
    );
  }

  #prepare(offsets: readonly ExplicitOffset[] | undefined): () => RequestFuture<void> {
    if (!offsets) return this.#commitQueue.prepare(this.#finished(this.#subscription.all()));
    const entries = offsets.map((offset): CommitEntry => {
      const state = this.#subscription.get(offset);
      // Or the next automatic commit would take the group's offset back.
      state?.finish({ offset: offset.offset, leaderEpoch: offset.leaderEpoch });
      return { ...offset, state, topicId: state?.topicId ?? ZERO_UUID };
    });
    return this.#commitQueue.prepare(() => entries);
  }

  /** The finished offsets as they are now. Each try leaves out those whose topic has been deleted since. */
  #finished(states: readonly PartitionState[]): () => CommitEntry[] {
    const { metadata } = this.#cluster;
    const entries = states.flatMap((state) => {
      const { topic, partition, topicId, finished } = state;
      return finished ? [{ topic, partition, topicId, ...finished, metadata: "", state }] : [];
    });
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
