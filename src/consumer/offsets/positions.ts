import type { StoredOffset } from "../../cluster/committed-offsets.ts";
import { eachOf } from "../../cluster/each.ts";
import { LATEST, listOffsets } from "../../cluster/list-offsets.ts";
import { RETRY_ANY_CODE } from "../../cluster/routing/leaders.ts";
import { hasCode, isRetriable, KafkaError, messageOf } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { groupBy } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { newPartitionPolicy, outOfRangePolicy, resetPolicy } from "../config.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { FetchState, PartitionState, Reset } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";
import { WorkList } from "../partition/work-list.ts";
import { timestampOf } from "../reset-strategy.ts";
import type { CommitManager } from "./commit-manager.ts";
import { type EpochEnd, fetchEpochEnds } from "./epoch-end-offsets.ts";
import type { NewPartitions } from "./new-partitions.ts";

/** About half a minute with the default backoff, and longer than a broker outlives its session. */
const TRIES_FOR_A_NEWER_LEADER = 30;

/** Takes each partition to the "fetching" state: from the group's commit, by a reset, or by validating its position. */
export class Positions implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #newPartitions: NewPartitions;
  readonly #commits: CommitManager | undefined;
  readonly #work: WorkList;
  /** The states that a request is in flight for. Its response counts only if the partition is still in that state. */
  readonly #inFlight = new WeakSet<FetchState>();

  constructor(
    cluster: ConsumerCluster,
    assignment: Assignment,
    newPartitions: NewPartitions,
    commits: CommitManager | undefined,
  ) {
    this.#cluster = cluster;
    this.#newPartitions = newPartitions;
    this.#commits = commits;
    this.#work = new WorkList(cluster, assignment);
  }

  advance(now: number): number {
    const due = this.#work.take(now).filter((state) => this.#followMetadata(state) && this.#isDue(state, now));
    for (const [kind, states] of groupBy(due, ({ fetchState }) => fetchState.kind)) {
      if (kind === "initializing") this.#fetchCommitted(states);
      else if (kind === "awaitReset") this.#reset(states);
      else if (kind === "awaitStartCommit") this.#commitStart(states);
      else this.#validate(states);
    }
    return this.#work.nextAt;
  }

  /** Notices a new topic id or a new leader. False if the partition is not in the metadata, or is no longer ours. */
  #followMetadata(state: PartitionState): boolean {
    const { metadata, context } = this.#cluster;
    const leaderEpoch = metadata.partition(state)?.leaderEpoch;
    if (leaderEpoch === undefined || !state.isOwned) return false;

    const topicId = metadata.topicId(state.topic);
    const { position } = state;
    if (topicId !== state.topicId && state.changeTopicId(topicId)) {
      const lost = position
        ? ` Any records of the old topic from offset ${position.offset} on were deleted unread.`
        : "";
      context.log.warn(`${state.name} was deleted and recreated, so its offsets start over.${lost}`);
      this.#startWithoutOffset(state, true);
    }
    if (leaderEpoch !== state.leaderEpoch && state.position) state.changeLeader(leaderEpoch);
    return true;
  }

  #isDue(state: PartitionState, now: number): boolean {
    const { fetchState, backoff } = state;
    if (fetchState.kind === "fetching" || this.#inFlight.has(fetchState) || state.error) return false;
    // Out of order, some record may always be unfinished, and must not hold up the others after a change of leader.
    if (state.hasUnfinished && !state.isUnordered) return false;
    // The listener may yet seek, or look at the committed offsets, and must find them as they were.
    if (fetchState.kind === "awaitStartCommit" && state.ownership !== "active") return false;
    if (backoff.retryAt > now) this.#work.addAt(state, backoff.retryAt);
    return backoff.retryAt <= now;
  }

  #fetchCommitted(states: PartitionState[]): void {
    const commits = this.#commits;
    if (!commits) {
      for (const state of states) this.#startWithoutOffset(state, this.#newPartitions.hasAppeared(state));
      return;
    }
    const futures = eachOf(
      states,
      this.#newPartitions.loadHistory().compose(() => commits.fetchCommitted(states)),
    );
    this.#track(states, futures, (state, { offset, leaderEpoch, metadata }: StoredOffset) => {
      if (offset === null) this.#startWithoutOffset(state, this.#isNew(state));
      else state.startAtCommitted({ offset, leaderEpoch }, metadata);
    });
  }

  #isNew(state: PartitionState): boolean {
    if (this.#newPartitions.hasAppeared(state)) return true;
    if (!this.#newPartitions.isAboveCommitted(state)) return false;
    // With kafkajs's `fromBeginning` it starts there anyway, and there is nothing to warn of.
    if (this.#cluster.context.settings.hooks?.autoOffsetReset(state.topic) === "earliest") return false;
    this.#cluster.context.log.warn(
      `${state.name} has no committed offset, and the group has offsets only for lower partitions of the topic, so it counts as new. ` +
        "Reading starts where auto.offset.reset.new.partitions says: by default, at the beginning.",
    );
    return true;
  }

  #startWithoutOffset(state: PartitionState, isNew: boolean): void {
    const { settings } = this.#cluster.context;
    const strategy = isNew ? newPartitionPolicy(settings) : resetPolicy(settings, state.topic);
    const { topic, partition, name } = state;
    if (strategy === "none") {
      const message = `${name} has no committed offset, and the reset policy is "none". Seek, or set auto.offset.reset.`;
      this.#fail(state, new KafkaError("NO_OFFSET_FOR_PARTITION", message, { topic, partition }));
    } else {
      const because = strategy === "earliest" ? undefined : this.#whySkippingMatters(state, isNew);
      state.reset({ strategy, isStart: true, warning: because ? { from: 0n, because } : undefined });
    }
  }

  /**
   * A new group skips old records by choice. A group with other offsets may not: Kafka does not say whether a topic was
   * created while the group was down, or is an old one that was just added to the subscription.
   */
  #whySkippingMatters({ name }: PartitionState, isNew: boolean): string | undefined {
    if (isNew) return `${name} is new`;
    if (!this.#newPartitions.hasGroupCommitted) return undefined;
    return `The group has committed offsets, but none for ${name}, so auto.offset.reset applies`;
  }

  #reset(states: PartitionState[]): void {
    const { settings, clock } = this.#cluster.context;
    const queries = states.map(({ topic, partition, fetchState }) => {
      const reset = fetchState as Reset;
      return {
        topic,
        partition,
        timestamp: needsEndOffset(reset) ? LATEST : timestampOf(reset.strategy, clock.wallTime()),
      };
    });
    const readCommitted = settings["isolation.level"] === "read_committed";
    this.#track(states, listOffsets(this.#cluster, queries, readCommitted, RETRY_ANY_CODE), (state, listed) => {
      const reset = state.fetchState as Reset;
      const offset = listed.offset < 0n ? reset.endOffset : listed.offset;
      if (offset === undefined)
        throw new KafkaError("OFFSET_NOT_AVAILABLE", `ListOffsets has no offset for ${state.name}.`, {
          retriable: true,
        });
      if (needsEndOffset(reset)) state.reset({ ...reset, endOffset: offset });
      else this.#finishReset(state, reset, offset);
    });
  }

  #finishReset(state: PartitionState, { strategy, isStart, warning }: Reset, offset: bigint): void {
    const { settings, log } = this.#cluster.context;
    // If this member dies before its first commit, the next one must start here too, and not at a later end.
    const isRepeatable = strategy === "earliest" && settings["auto.offset.reset"] === "earliest";
    const isAutomatic = settings["enable.auto.commit"] || this.#commits?.isHandedOver;
    const mustCommit = isStart && isAutomatic && !isRepeatable;
    state.startAt({ offset, leaderEpoch: null }, mustCommit ? "awaitStartCommit" : "fetching");
    if (strategy === "latest") state.updateEndOffset(offset);
    if (!warning || offset === warning.from) return;
    const fate = strategy === "earliest" ? "are no longer in the log" : "are skipped";
    const gap = offset > warning.from ? `: offsets ${warning.from} to ${offset - 1n} ${fate}` : "";
    log.warn(`${warning.because}. Reading continues at offset ${offset}${gap}.`);
  }

  #commitStart(states: PartitionState[]): void {
    const committed = (this.#commits as CommitManager).commitStart(states);
    this.#track(
      states,
      states.map(() => committed),
      (state) => state.confirmPosition(),
    );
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
      if (end && end.endOffset < 0n) this.#throwIfLeaderIsStale(state);
      if (end && end.endOffset < (state.position as Position).offset) this.#onTruncated(state, end);
      else state.confirmPosition();
    });
  }

  /**
   * A leader that does not know the position's epoch may have been replaced, without it or our metadata knowing yet.
   * But the offset may also come from another cluster or an older topic, so the wait for a newer leader has an end.
   */
  #throwIfLeaderIsStale(state: PartitionState): void {
    const leaderEpoch = state.position?.leaderEpoch ?? -1;
    if (leaderEpoch <= state.leaderEpoch || state.backoff.failures >= TRIES_FOR_A_NEWER_LEADER) return;
    this.#cluster.metadata.invalidate(state.topic);
    const message = `The position in ${state.name} is from leader epoch ${leaderEpoch}, and the metadata is at ${state.leaderEpoch}.`;
    throw new KafkaError("UNKNOWN_LEADER_EPOCH", message, { retriable: true });
  }

  /** The log no longer has records that we were given: an unclean election, most likely (KIP-320). */
  #onTruncated(state: PartitionState, { endOffset, leaderEpoch }: EpochEnd): void {
    const { settings, log } = this.#cluster.context;
    const { topic, partition, name } = state;
    const { offset } = state.position as Position;
    const strategy = outOfRangePolicy(settings, false);
    const isKnown = endOffset >= 0n && leaderEpoch >= 0;
    const what = isKnown
      ? `${name} was truncated: offsets ${endOffset} to ${offset - 1n}, already read, are no longer in its log`
      : `The leader of ${name} does not know the leader epoch of offset ${offset}`;
    if (state.hasUnfinished)
      throw new KafkaError("LOG_TRUNCATION", `${what}. Waiting for its unfinished records.`, { retriable: true });
    if (strategy === "none") {
      const message = `${what}. The reset policy is "none". Call seek to continue.`;
      state.backoff.reset();
      throw new KafkaError("LOG_TRUNCATION", message, { topic, partition, offset: isKnown ? endOffset : undefined });
    }
    if (isKnown) {
      log.warn(`${what}. Reading continues at offset ${endOffset}.`);
      state.startAt({ offset: endOffset, leaderEpoch });
    } else {
      state.reset({ strategy, warning: { from: offset, because: what } });
    }
  }

  /** Applies each response, unless a seek or a rebalance has changed the partition's state since the request. */
  #track<T>(
    states: PartitionState[],
    futures: RequestFuture<T>[],
    apply: (state: PartitionState, answer: T) => void,
  ): void {
    for (const [at, state] of states.entries()) {
      const { fetchState } = state;
      this.#inFlight.add(fetchState);
      (futures[at] as RequestFuture<T>)
        .compose((answer) => {
          this.#inFlight.delete(fetchState);
          if (state.fetchState === fetchState) apply(state, answer);
        })
        .addListener({
          onFailure: (error) => {
            this.#inFlight.delete(fetchState);
            if (state.fetchState !== fetchState) return;
            if (!isRetriable(error)) return this.#fail(state, error);
            this.#cluster.retryLater(state.backoff, state.topic, error);
            state.markRetrying(error);
          },
        });
    }
  }

  #fail(state: PartitionState, error: unknown): void {
    state.fail(
      error instanceof KafkaError ? error : new KafkaError("ILLEGAL_STATE", messageOf(error), { cause: error }),
    );
  }
}

/** A reset by time looks up the end first. The other way round, a record that arrived in between would be skipped. */
function needsEndOffset({ strategy, endOffset }: Reset): boolean {
  return typeof strategy === "object" && endOffset === undefined;
}
