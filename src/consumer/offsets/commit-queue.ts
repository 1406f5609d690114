import { brokerError, type Operation } from "../../cluster/broker-error.ts";
import type { IfWanted } from "../../cluster/calls.ts";
import { fetchCommitted, type StoredOffset, sendCommit } from "../../cluster/committed-offsets.ts";
import { eachOf } from "../../cluster/each.ts";
import type { CommitEvent } from "../../cluster/interceptor.ts";
import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { hasCode, isRetriable, KafkaError } from "../../common/errors.ts";
import { withJson } from "../../common/json.ts";
import { nameOf, namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { ConsumerCluster } from "../context.ts";
import type { ConsumerMeters } from "../metrics.ts";
import { DEFAULT_METADATA_LENGTH, encodeCommitMetadata } from "../partition/commit-metadata.ts";
import type { FinishedAhead } from "../partition/finished-ahead.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";
import { type Generation, type GroupMember, NO_GENERATION } from "./group-member.ts";

export interface CommitEntry extends TopicPartition, Position {
  readonly metadata: string;
  /** What is finished after the offset. It becomes the metadata when the entry is sent. */
  readonly ahead?: FinishedAhead;
  readonly aheadRevision?: number;
  /** The topic that the offset was read from. A broker that takes ids rejects it for a recreated topic. */
  readonly topicId: string;
  /** The partition, if it was assigned when the commit was asked for. */
  readonly state: PartitionState | undefined;
}

interface Commit {
  /** The order of the call that asked for it, which a retry keeps. */
  readonly sequence: number;
  readonly entries: readonly CommitEntry[];
  readonly future: RequestFuture<void>;
  readonly queuedAt: number;
}

/** One partition's part of a call. */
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
  readonly #cluster: ConsumerCluster;
  readonly #coordinator: Coordinator;
  readonly #meters: ConsumerMeters;
  readonly #onCommit: ((event: CommitEvent) => void) | undefined;
  /** For each partition, the latest call whose offset was stored or, if the answer was lost, may have been. */
  readonly #written = new Map<string, Write & { readonly isConfirmed: boolean }>();
  /** Set while subscribed. Without it, commits are those of a consumer that assigns itself. */
  #membership: GroupMember | undefined;
  #queue: Commit[] = [];
  /** The tries that their callers have given up on. */
  readonly #withdrawn = new WeakSet<RequestFuture<void>>();
  #isInFlight = false;
  #calls = 0;
  #maxMetadataLength = DEFAULT_METADATA_LENGTH;

  constructor(
    cluster: ConsumerCluster,
    coordinator: Coordinator,
    meters: ConsumerMeters,
    onCommit?: (event: CommitEvent) => void,
  ) {
    this.#cluster = cluster;
    this.#coordinator = coordinator;
    this.#meters = meters;
    this.#onCommit = onCommit;
  }

  get generation(): Generation | undefined {
    return this.#membership?.generation;
  }

  /** For the metadata that the consumer writes itself. Lowered each time the coordinator finds that too large. */
  get maxMetadataLength(): number {
    return this.#maxMetadataLength;
  }

  /** The entry as it is sent. */
  encode(entry: CommitEntry): CommitEntry {
    if (!entry.ahead) return entry;
    return { ...entry, metadata: encodeCommitMetadata(entry, entry.ahead, this.#maxMetadataLength) };
  }

  attach(membership: GroupMember): void {
    this.#membership = membership;
  }

  detach(membership: GroupMember): void {
    if (this.#membership === membership) this.#membership = undefined;
  }

  /** Takes a place in the order. Each call of the result is one try. */
  prepare(entries: () => readonly CommitEntry[]): () => RequestFuture<void> {
    const sequence = ++this.#calls;
    return () => {
      const future = new RequestFuture<void>();
      this.#queue.push({ sequence, entries: entries(), future, queuedAt: this.#cluster.context.clock.now() });
      this.#sendNext();
      return future;
    };
  }

  /** Makes sure that a try is not sent, if it has not been yet. Its caller has been told of a timeout or an abort. */
  withdraw(future: RequestFuture<void> | undefined): void {
    if (future?.isDone() !== false) return;
    this.#withdrawn.add(future);
    this.#queue = this.#queue.filter((commit) => commit.future !== future);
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
    const commits = this.#queue.splice(0).sort((a, b) => a.sequence - b.sequence);
    const unsendable = new Map(commits.map((commit) => [commit, ownershipError(commit.entries, this.#membership)]));
    const latest = new Map<string, Write>();
    for (const commit of commits) {
      for (const entry of unsendable.get(commit) ? [] : commit.entries) {
        const write = this.#inPlaceOf({ entry, sequence: commit.sequence });
        if (write) latest.set(nameOf(entry), { ...write, entry: this.encode(write.entry) });
      }
    }

    // Finding the coordinator and connecting can take long, and a caller may give up meanwhile.
    let withdrawal: KafkaError | undefined;
    const ifWanted: IfWanted = (body) => {
      if (!commits.some(({ future }) => this.#withdrawn.has(future))) return body;
      withdrawal = new KafkaError("ABORTED", "A commit was withdrawn, so its request was not sent.");
      throw withdrawal;
    };
    const errors = this.#send(
      [...latest.values()].map(({ entry }) => entry),
      ifWanted,
    );
    whenDone(errors, () => {
      const errorOf = (entry: CommitEntry) =>
        errors.failed() ? errors.exception() : errors.value().get(nameOf(entry));
      const wasSent = withdrawal === undefined;
      for (const write of wasSent ? latest.values() : []) this.#remember(write, errorOf(write.entry));
      // A commit must not fail for the larger metadata of the one that replaced it, nor for metadata that we added.
      const needsOwnRequest = (entry: CommitEntry) =>
        hasCode(errorOf(entry), "OFFSET_METADATA_TOO_LARGE") &&
        entry.metadata.length < (latest.get(nameOf(entry))?.entry.metadata.length ?? 0);
      for (const commit of commits) {
        if (wasSent && !commit.entries.some(needsOwnRequest))
          this.#settle(commit, unsendable.get(commit) ?? worstOf(commit.entries.map(errorOf)));
        else if (!this.#withdrawn.has(commit.future)) this.#queue.push(commit);
      }
      this.#isInFlight = false;
      this.#sendNext();
    });
  }

  /** What to send for a retry that a later call has overtaken: that call's offset until it is confirmed, then nothing. */
  #inPlaceOf(write: Write): Write | undefined {
    const last = this.#written.get(nameOf(write.entry));
    if (!last || write.sequence >= last.sequence) return write;
    if (last.isConfirmed) return undefined;
    return last.entry.state?.isOwned === false ? write : last;
  }

  #remember({ entry, sequence }: Write, error: unknown): void {
    if (entry.ahead && hasCode(error, "OFFSET_METADATA_TOO_LARGE")) this.#shortenMetadata(entry);
    if (error && !isRetriable(error)) return;
    this.#written.set(nameOf(entry), { entry, sequence, isConfirmed: !error });
    const { state, offset, aheadRevision } = entry;
    if (error) state?.markMaybeCommitted(offset);
    else state?.markCommitted(offset, aheadRevision);
  }

  /** The coordinator does not say what its limit is. */
  #shortenMetadata(rejected: CommitEntry): void {
    this.#maxMetadataLength = Math.min(this.#maxMetadataLength, Math.floor(rejected.metadata.length * 0.75));
    this.#cluster.context.log.warnOngoing(
      "commit metadata",
      `The broker's offset.metadata.max.bytes is below ${rejected.metadata.length}, so commits now say less about the ` +
        "records that finished out of order. Fewer records can overtake a slow one, and some that did may be delivered again.",
    );
  }

  /** Counts a commit, and tells those who listen. A transaction's commit comes here too. */
  report(entries: readonly CommitEntry[], queuedAt: number, error: unknown): void {
    if (entries.length > 0) {
      this.#meters.commits.total++;
      if (error) this.#meters.commits.failed++;
      const { telemetry, clock } = this.#cluster.context;
      const offsets = () => entries.map(({ topic, partition, offset }) => withJson({ topic, partition, offset }));
      telemetry.publish("commit", () => ({ groupId: this.#coordinator.key, offsets: offsets(), error }));
      this.#onCommit?.({ offsets: offsets(), durationMs: clock.now() - queuedAt, error });
    }
  }

  #settle({ entries, future, queuedAt }: Commit, error: unknown): void {
    this.report(entries, queuedAt, error);
    if (error) future.raise(error);
    else future.complete();
  }

  /** Gives the errors of single partitions, by name. */
  #send(entries: readonly CommitEntry[], ifWanted: IfWanted): RequestFuture<Map<string, KafkaError>> {
    if (entries.length === 0) return RequestFuture.success(new Map());
    const { settings } = this.#cluster.context;
    const membership = this.#membership;
    const generation = membership?.generation ?? NO_GENERATION;
    const member = { ...generation, groupInstanceId: membership ? settings["group.instance.id"] : null };
    return sendCommit(
      this.#coordinator,
      member,
      entries,
      (code, operation) => this.#explain(code, operation, generation, membership),
      ifWanted,
    );
  }

  #explain(
    code: number,
    operation: Operation,
    generation: Generation,
    membership: GroupMember | undefined,
  ): KafkaError {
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
function ownershipError(entries: readonly CommitEntry[], membership: GroupMember | undefined): KafkaError | undefined {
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
