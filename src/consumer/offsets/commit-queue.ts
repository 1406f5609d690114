import { brokerError, type Operation } from "../../cluster/broker-error.ts";
import { fetchCommitted, type StoredOffset, sendCommit } from "../../cluster/committed-offsets.ts";
import { eachOf } from "../../cluster/each.ts";
import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { isRetriable, KafkaError } from "../../common/errors.ts";
import { nameOf, namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { ConsumerCluster } from "../context.ts";
import { type Generation, type Membership, NO_GENERATION } from "../group/membership.ts";
import type { ConsumerMeters } from "../metrics.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";

export interface CommitEntry extends TopicPartition, Position {
  readonly metadata: string;
  /** The topic that the offset was read from. A broker that takes ids refuses it for one made since. */
  readonly topicId: string;
  /** The partition, if it was assigned when the commit was asked for. */
  readonly state: PartitionState | undefined;
}

interface Commit {
  /** The order of the call that asked for it, which a retry keeps. */
  readonly sequence: number;
  readonly entries: readonly CommitEntry[];
  readonly future: RequestFuture<void>;
}

/** One partition's share of a call. */
interface Write {
  readonly sequence: number;
  readonly entry: CommitEntry;
}

const GENERATION_ERRORS: number[] = [
  errorCodes.ILLEGAL_GENERATION,
  errorCodes.UNKNOWN_MEMBER_ID,
  errorCodes.REBALANCE_IN_PROGRESS,
  errorCodes.STALE_MEMBER_EPOCH,
  errorCodes.FENCED_MEMBER_EPOCH,
  errorCodes.FENCED_INSTANCE_ID,
];

/**
 * Sends commits in the order of their calls. One request is in flight at a time, and all that queue behind it share
 * the next, so a commit after every record costs little and an old offset never overtakes a new one.
 */
export class CommitQueue {
  /** Set while subscribed. Without it, commits are those of a consumer that assigns itself. */
  membership: Membership | undefined;
  readonly #cluster: ConsumerCluster;
  readonly #coordinator: Coordinator;
  readonly #meters: ConsumerMeters;
  /** For each partition, the latest call whose offset was stored or, if the answer was lost, may have been. */
  readonly #written = new Map<string, Write & { readonly isConfirmed: boolean }>();
  #queue: Commit[] = [];
  #isInFlight = false;
  #calls = 0;

  constructor(cluster: ConsumerCluster, coordinator: Coordinator, meters: ConsumerMeters) {
    this.#cluster = cluster;
    this.#coordinator = coordinator;
    this.#meters = meters;
  }

  /** Takes a place in the order. Each call of the result is one try. */
  prepare(entries: () => readonly CommitEntry[]): () => RequestFuture<void> {
    const sequence = ++this.#calls;
    return () => {
      const future = new RequestFuture<void>();
      this.#queue.push({ sequence, entries: entries(), future });
      this.#sendNext();
      return future;
    };
  }

  /** Takes back a try that has not been sent, when its caller has given up. */
  withdraw(future: RequestFuture<void> | undefined): void {
    if (future?.isDone() === false) this.#queue = this.#queue.filter((commit) => commit.future !== future);
  }

  /** Done once all earlier tries are. */
  flush(): RequestFuture<void> {
    return this.prepare(() => [])();
  }

  /** Reads offsets after the commits asked for so far, so it sees them. */
  fetchCommitted(partitions: readonly TopicPartition[]): RequestFuture<StoredOffset>[] {
    // Offsets that an open transaction is about to replace are no place to start from, at any isolation level.
    const fetched = this.flush().compose(() => fetchCommitted(this.#coordinator, partitions, true));
    return eachOf(partitions, fetched);
  }

  #sendNext(): void {
    if (this.#isInFlight || this.#queue.length === 0) return;
    this.#isInFlight = true;
    const { membership } = this;
    // The broker may refuse metadata, and that must not take other commits down with it.
    const alone = this.#queue.findIndex(({ entries }) => entries.some(({ metadata }) => metadata !== ""));
    const commits = this.#queue
      .splice(0, alone < 0 ? Infinity : Math.max(alone, 1))
      .sort((a, b) => a.sequence - b.sequence);
    const refusals = new Map(commits.map((commit) => [commit, refusal(commit.entries, membership)]));
    const latest = new Map<string, Write>();
    for (const commit of commits) {
      for (const entry of refusals.get(commit) ? [] : commit.entries) {
        const write = this.#inPlaceOf({ entry, sequence: commit.sequence });
        if (write) latest.set(nameOf(entry), write);
      }
    }

    const entries = [...latest.values()].map(({ entry }) => entry);
    const errors =
      entries.length === 0 ? RequestFuture.success(new Map<string, KafkaError>()) : this.#send(entries, membership);
    whenDone(errors, () => {
      const errorOf = (entry: CommitEntry) =>
        errors.failed() ? errors.exception() : errors.value().get(nameOf(entry));
      for (const write of latest.values()) this.#remember(write, errorOf(write.entry));
      for (const commit of commits) this.#settle(commit, refusals.get(commit) ?? worstOf(commit.entries.map(errorOf)));
      this.#isInFlight = false;
      this.#sendNext();
    });
  }

  /** A retry that a later call has overtaken needs nothing sent, or that call's offset until it is confirmed. */
  #inPlaceOf(write: Write): Write | undefined {
    const last = this.#written.get(nameOf(write.entry));
    if (!last || write.sequence >= last.sequence) return write;
    if (last.isConfirmed) return undefined;
    return last.entry.state?.isOwned === false ? write : last;
  }

  #remember({ entry, sequence }: Write, error: unknown): void {
    if (error && !isRetriable(error)) return;
    this.#written.set(nameOf(entry), { entry, sequence, isConfirmed: !error });
    const { state, offset } = entry;
    if (state && state.committed !== offset) state.committed = error ? undefined : offset;
  }

  #settle({ entries, future }: Commit, error: unknown): void {
    if (entries.length > 0) {
      this.#meters.commits.total++;
      if (error) this.#meters.commits.failed++;
      this.#cluster.context.telemetry.publish("commit", () => ({
        groupId: this.#coordinator.key,
        offsets: entries.map(({ topic, partition, offset }) => ({ topic, partition, offset })),
        error,
      }));
    }
    if (error) future.raise(error);
    else future.complete();
  }

  /** Gives the errors of single partitions, by name. */
  #send(entries: readonly CommitEntry[], membership: Membership | undefined): RequestFuture<Map<string, KafkaError>> {
    const { settings } = this.#cluster.context;
    const generation = membership?.generation ?? NO_GENERATION;
    const member = { ...generation, groupInstanceId: membership ? settings["group.instance.id"] : null };
    return sendCommit(this.#coordinator, member, entries, (code, operation) =>
      this.#explain(code, operation, generation, membership),
    );
  }

  #explain(code: number, operation: Operation, generation: Generation, membership: Membership | undefined): KafkaError {
    const cause = brokerError(code, operation);
    if (cause.retriable && operation.topic) this.#cluster.metadata.invalidate(operation.topic);
    if (!GENERATION_ERRORS.includes(code)) return cause;
    // The generation moved on while the commit was on its way. If the partitions stay ours, the next one will take it.
    if (membership?.onCommitError(cause, generation)) {
      return new KafkaError("REBALANCE_IN_PROGRESS", `${cause.message} The group is rebalancing.`, {
        retriable: true,
        cause,
      });
    }
    const why = membership
      ? "This consumer is no longer a member, and its partitions may belong to another."
      : "The group has members, and only they can commit: use subscribe, or another group.id.";
    return new KafkaError("COMMIT_FAILED", `${cause.message} ${why}`, { cause });
  }
}

/** Why a commit must not be sent: it could overwrite the offsets of the partitions' new owner. */
function refusal(entries: readonly CommitEntry[], membership: Membership | undefined): KafkaError | undefined {
  if (!membership || entries.length === 0) return undefined;
  const foreign = entries.filter(({ state }) => (state ? !state.isOwned : membership.isRebalancing));
  if (membership.generation && foreign.length === 0) return undefined;
  if (membership.generation && membership.isRebalancing) {
    return new KafkaError(
      "REBALANCE_IN_PROGRESS",
      `Cannot commit ${namesOf(foreign)}: the group is rebalancing, and this consumer does not hold them.`,
    );
  }
  const why = membership.generation
    ? "they have been taken from this consumer"
    : `this consumer is not in its group (${membership.notMemberReason})`;
  return new KafkaError("COMMIT_FAILED", `Cannot commit ${namesOf(foreign.length > 0 ? foreign : entries)}: ${why}.`);
}

/** An error that no retry will mend, if there is one. */
function worstOf(errors: unknown[]): unknown {
  return errors.find((error) => error && !(error as KafkaError).retriable) ?? errors.find(Boolean);
}
