import type { StoredOffset } from "../../cluster/committed-offsets.ts";
import { type ListedOffset, listOffsets } from "../../cluster/list-offsets.ts";
import { hasCode, isRetriable, KafkaError, messageOf } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { groupBy } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { outOfRangePolicy } from "../config.ts";
import type { ConsumerCluster } from "../context.ts";
import type { FetchCollector } from "../delivery/fetch-collector.ts";
import type { FetchState, PartitionState } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";
import { timestampOf } from "../reset-strategy.ts";
import type { SubscriptionState } from "../subscription.ts";
import type { CommitQueue } from "./commit-queue.ts";
import { type EpochEnd, fetchEpochEnds } from "./epoch-end-offsets.ts";

type Reset = Extract<FetchState, { kind: "reset" }>;

/** About half a minute with the default backoff, and longer than a broker outlives its session. */
const TRIES_FOR_A_NEWER_LEADER = 30;

/** Finds each partition a position that is in its leader's log: from the group's commit, by a reset, or by checking. */
export class Positions implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #subscription: SubscriptionState;
  readonly #collector: FetchCollector;
  readonly #commitQueue: CommitQueue | undefined;
  /** Each topic as this consumer first saw it, which shows what has been added since. */
  readonly #firstSeen = new Map<string, { id: string; partitionCount: number }>();

  constructor(
    cluster: ConsumerCluster,
    subscription: SubscriptionState,
    collector: FetchCollector,
    commitQueue: CommitQueue | undefined,
  ) {
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#collector = collector;
    this.#commitQueue = commitQueue;
  }

  advance(now: number): number {
    let wakeAt = Infinity;
    const due: PartitionState[] = [];
    for (const topic of this.#subscription.topics ?? []) this.#remember(topic);
    for (const state of this.#subscription.all()) {
      if (!state.isOwned || !this.#followMetadata(state)) continue;
      if (!state.need || state.need.inFlight || state.error || state.isInCallersHands) continue;
      if (state.backoff.retryAt <= now) due.push(state);
      else wakeAt = Math.min(wakeAt, state.backoff.retryAt);
    }
    for (const [kind, states] of groupBy(due, ({ need }) => need?.kind)) {
      if (kind === "committed") this.#fetchCommitted(states);
      else if (kind === "reset") this.#reset(states);
      else this.#validate(states);
    }
    return wakeAt;
  }

  /** Notices a new topic id or a new leader. False while the partition is not in the metadata. */
  #followMetadata(state: PartitionState): boolean {
    const { metadata } = this.#cluster;
    const leaderEpoch = metadata.partition(state)?.leaderEpoch;
    if (leaderEpoch === undefined) return false;

    const topicId = metadata.topicId(state.topic);
    if (topicId !== state.topicId) {
      const wasRecreated = state.topicId !== ZERO_UUID && topicId !== ZERO_UUID;
      state.topicId = topicId;
      if (wasRecreated) this.#recreated(state);
    }
    if (leaderEpoch !== state.validatedEpoch && state.position) {
      state.validatedEpoch = leaderEpoch;
      state.preferredReplica = undefined;
      state.backoff.reset();
      // What was fetched ahead may be what the new leader lacks.
      state.dropBuffered();
      if (leaderEpoch >= 0 && state.position.leaderEpoch !== null) state.need = { kind: "validation" };
    }
    return true;
  }

  #recreated(state: PartitionState): void {
    const lost = state.position ? ` Whatever followed offset ${state.position.offset} in the old one is gone.` : "";
    this.#cluster.context.log.warn(`${state.name} was deleted and made again, so its offsets start over.${lost}`);
    state.committed = undefined;
    state.endOffset = undefined;
    this.#startWithoutOffset(state, true);
  }

  #remember(name: string): void {
    const topic = this.#firstSeen.has(name) ? undefined : this.#cluster.metadata.topic(name);
    // A topic that was missing is remembered with no partitions, so all of them are new once it comes.
    if (topic) this.#firstSeen.set(name, { id: topic.id, partitionCount: topic.partitions.size });
  }

  #isNew({ topic, partition, topicId }: PartitionState): boolean {
    const first = this.#firstSeen.get(topic);
    return (
      first !== undefined && (partition >= first.partitionCount || (first.id !== topicId && first.id !== ZERO_UUID))
    );
  }

  #fetchCommitted(states: PartitionState[]): void {
    if (!this.#commitQueue) {
      for (const state of states) this.#startWithoutOffset(state, false);
      this.#cluster.scheduler.wake();
      return;
    }
    this.#track(states, this.#commitQueue.fetchCommitted(states), (state, { offset, leaderEpoch }: StoredOffset) => {
      if (offset === null) return this.#startWithoutOffset(state, this.#isNew(state));
      state.seek({ offset, leaderEpoch });
      state.committed = offset;
      state.validatedEpoch = -1;
    });
  }

  #startWithoutOffset(state: PartitionState, isNew: boolean): void {
    const { settings } = this.#cluster.context;
    const strategy = (isNew && settings["auto.offset.reset.new.partitions"]) || settings["auto.offset.reset"];
    if (strategy !== "none") {
      state.reset(
        strategy,
        isNew && strategy !== "earliest" ? { from: 0n, because: `${state.name} is new` } : undefined,
      );
      return;
    }
    const { topic, partition } = state;
    const message = `${state.name} has no committed offset, and the reset policy is "none". Seek, or set auto.offset.reset.`;
    state.forgetPosition();
    this.#fail(state, new KafkaError("NO_OFFSET_FOR_PARTITION", message, { topic, partition }));
  }

  #reset(states: PartitionState[]): void {
    const { settings, clock, log } = this.#cluster.context;
    const queries = states.map(({ topic, partition, need }) => ({
      topic,
      partition,
      timestamp: timestampOf((need as Reset).strategy, clock.wallTime()),
    }));
    const futures = listOffsets(this.#cluster, queries, settings["isolation.level"] === "read_committed");
    this.#track(states, futures, (state, { offset }: ListedOffset) => {
      const { strategy, skipping } = state.need as Reset;
      if (offset < 0n && typeof strategy === "object") return state.reset("latest", skipping);
      if (offset < 0n)
        throw new KafkaError("OFFSET_NOT_AVAILABLE", `ListOffsets has no offset for ${state.name}.`, {
          retriable: true,
        });
      state.seek({ offset, leaderEpoch: null });
      if (strategy === "latest") state.endOffset = offset;
      if (!skipping || offset === skipping.from) return;
      const skipped = offset > skipping.from ? `: offsets ${skipping.from} to ${offset - 1n} are skipped` : "";
      log.warn(`${skipping.because}. The reset policy goes on from offset ${offset}${skipped}.`);
    });
  }

  #validate(states: PartitionState[]): void {
    const queries = states.map(({ topic, partition, position }) => ({
      topic,
      partition,
      leaderEpoch: position?.leaderEpoch ?? -1,
    }));
    const futures = fetchEpochEnds(this.#cluster, queries).map((future) =>
      future.compose<EpochEnd | undefined>(
        (end) => end,
        (error) => {
          if (hasCode(error, "UNSUPPORTED_VERSION")) return undefined;
          throw error;
        },
      ),
    );
    this.#track(states, futures, (state, end) => {
      if (end && end.endOffset < 0n) this.#doubtLeader(state);
      state.backoff.reset();
      if (end && end.endOffset < (state.position as Position).offset) this.#truncated(state, end);
      else state.need = undefined;
    });
  }

  /**
   * A leader that does not know an epoch after its own may have been deposed, unknown to it and to our metadata. But
   * the offset may also come from another cluster or an older topic, so the wait for a newer leader has an end.
   */
  #doubtLeader(state: PartitionState): void {
    const leaderEpoch = state.position?.leaderEpoch ?? -1;
    if (leaderEpoch <= state.validatedEpoch || state.backoff.failures >= TRIES_FOR_A_NEWER_LEADER) return;
    this.#cluster.metadata.invalidate(state.topic);
    const message = `The position in ${state.name} is from leader epoch ${leaderEpoch}, and the metadata is at ${state.validatedEpoch}.`;
    throw new KafkaError("UNKNOWN_LEADER_EPOCH", message, { retriable: true });
  }

  /** The log no longer has records that we were given: an unclean election, most likely (KIP-320). */
  #truncated(state: PartitionState, { endOffset, leaderEpoch }: EpochEnd): void {
    const { settings, log } = this.#cluster.context;
    const { topic, partition, name } = state;
    const { offset } = state.position as Position;
    const strategy = outOfRangePolicy(settings);
    const isKnown = endOffset >= 0n && leaderEpoch >= 0;
    const what = isKnown
      ? `${name} was truncated: offsets ${endOffset} to ${offset - 1n}, already read, are no longer in its log`
      : `The leader of ${name} does not know the epoch of offset ${offset}`;
    if (strategy === "none") {
      const message = `${what}. The reset policy is "none", so seek to go on.`;
      throw new KafkaError("LOG_TRUNCATION", message, { topic, partition, offset: isKnown ? endOffset : undefined });
    }
    if (isKnown) {
      log.warn(`${what}. Going on from offset ${endOffset}.`);
      state.seek({ offset: endOffset, leaderEpoch });
    } else {
      state.reset(strategy, { from: offset, because: what });
    }
  }

  /** Applies each answer, unless a seek or a rebalance has overtaken the question. */
  #track<T>(
    states: PartitionState[],
    futures: RequestFuture<T>[],
    apply: (state: PartitionState, answer: T) => void,
  ): void {
    for (const [at, state] of states.entries()) {
      const need = state.need as FetchState;
      need.inFlight = true;
      (futures[at] as RequestFuture<T>)
        .compose((answer) => {
          if (state.need === need) apply(state, answer);
          this.#cluster.scheduler.wake();
        })
        .addListener({
          onFailure: (error) => {
            if (state.need !== need) return;
            need.inFlight = false;
            if (!isRetriable(error)) return this.#fail(state, error);
            state.lastFailure = error;
            this.#cluster.retryLater(state.backoff, state.topic, error);
          },
        });
    }
  }

  #fail(state: PartitionState, error: unknown): void {
    state.error =
      error instanceof KafkaError ? error : new KafkaError("ILLEGAL_STATE", messageOf(error), { cause: error });
    this.#collector.offer(state);
  }
}
