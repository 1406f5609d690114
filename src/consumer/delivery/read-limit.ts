import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PartitionBuffer } from "../fetch/partition-buffer.ts";
import { type EndSnapshot, lookUpEnds } from "../offsets/end-snapshot.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Subscription } from "../subscription.ts";
import type { PollLoop } from "./poll-loop.ts";

export interface ReadLimitParts {
  readonly cluster: ConsumerCluster;
  readonly subscription: Subscription;
  readonly assignment: Assignment;
  readonly pollLoop: PollLoop;
  readonly group: () => AssigningGroup | undefined;
}

export interface AssigningGroup {
  /** False while the group has yet to assign partitions, or is moving some. */
  readonly isSettled: boolean;
  /** Done, in any way, once none of these partitions is on its way to this member. */
  awaitWholeAssignment(partitions: readonly TopicPartition[], signal: AbortSignal): RequestFuture<unknown>;
}

/**
 * The end offsets of one `untilEnd`. While it is in force, a partition that has reached its end is neither fetched
 * nor delivered. So what lies past the end never moves a position, and is there for the next read.
 */
export class ReadLimit implements Manager {
  readonly #parts: ReadLimitParts;
  readonly #ends: RequestFuture<EndSnapshot>;
  readonly #changed = new Set<PartitionState>();
  /** The partitions that the end of the read waits for. */
  readonly #unfinished = new Set<PartitionState>();
  readonly #wasPausedAtFirst = new WeakMap<PartitionState, boolean>();
  #inForce: { readonly stopWatching: () => void; readonly abort: AbortController } | undefined;
  /** The revision of the assignment that the group has confirmed as whole. */
  #confirmed: number | "pending" | undefined;
  #onlyPausedSince: number | undefined;
  #hasEnded = false;

  constructor(parts: ReadLimitParts) {
    const { cluster, subscription, assignment, pollLoop } = parts;
    this.#parts = parts;
    for (const state of assignment.all()) this.#wasPausedAtFirst.set(state, state.isPaused);
    this.#ends = lookUpEnds(cluster, subscription, assignment);
    whenDone(this.#ends, () => {
      this.#reviewAll();
      pollLoop.notify();
    });
  }

  enforce(): void {
    if (this.#inForce || this.#hasEnded) return;
    const { assignment, cluster, pollLoop } = this.#parts;
    const stopWatching = assignment.onChange((state) => {
      this.#changed.add(state);
      pollLoop.notify();
    });
    this.#inForce = { stopWatching, abort: new AbortController() };
    cluster.scheduler.add(this);
    this.#reviewAll();
    this.#reviewChanged();
  }

  lift(): void {
    if (!this.#inForce) return;
    this.#inForce.stopWatching();
    this.#inForce.abort.abort();
    this.#inForce = this.#confirmed = this.#onlyPausedSince = undefined;
    this.#unfinished.clear();
    this.#parts.cluster.scheduler.remove(this);
    for (const state of this.#parts.assignment.all()) state.setAtLimit(false);
  }

  /** What `take` gives, or null once the end is reached. */
  collect<T>(take: () => T | undefined): T | null | undefined {
    if (this.#hasEnded) return null;
    this.throwIfInterrupted();
    if (this.#ends.failed()) throw this.#ends.exception();
    this.#reviewChanged();
    const taken = take();
    const waitsFor = taken === undefined ? this.#waitsFor() : "records";
    if (waitsFor === "resume") this.#onlyPausedSince ??= this.#parts.cluster.context.clock.now();
    else this.#onlyPausedSince = undefined;
    if (waitsFor) return taken;
    this.#hasEnded = true;
    this.lift();
    return null;
  }

  /** A read that is cut short must not end as if it had all the records. */
  throwIfInterrupted(): void {
    const { pollLoop, subscription } = this.#parts;
    if (this.#hasEnded) return;
    if (pollLoop.isClosed) throw new KafkaError("CLOSED", "The consumer was closed before untilEnd reached the end.");
    if (subscription.type === "none")
      throw new KafkaError("ILLEGAL_STATE", "The consumer unsubscribed before untilEnd reached the end.");
  }

  /** How many of the buffer's next records lie before the end. If none does, the partition stops here. */
  allowance({ state, decoded }: PartitionBuffer): number {
    const end = this.#endOf(state);
    const count = isAtEnd(state, end) ? 0 : (decoded?.countBefore(end) ?? Infinity);
    if (count > 0) return count;
    // No record lies between the position and the end: only markers, aborted records or a compacted gap.
    if (!isAtEnd(state, end)) state.skipTo({ offset: end, leaderEpoch: null });
    this.#review(state);
    return 0;
  }

  advance(now: number): number {
    const { cluster, pollLoop } = this.#parts;
    const { settings, log } = cluster.context;
    if (now >= (this.#onlyPausedSince ?? Infinity) + settings["request.timeout.ms"] && pollLoop.isWaiting) {
      const names = namesOf([...this.#unfinished]);
      log.warnOngoing("untilEnd", `untilEnd waits for partitions that are paused before their end: ${names}.`);
    }
    return Infinity;
  }

  #endOf(state: PartitionState): bigint {
    return this.#ends.succeeded() ? this.#ends.value().endOf(state) : 0n;
  }

  #reviewAll(): void {
    for (const state of this.#parts.assignment.all()) this.#changed.add(state);
  }

  #reviewChanged(): void {
    for (const state of this.#changed) {
      this.#review(state);
      this.#changed.delete(state);
    }
  }

  #review(state: PartitionState): void {
    if (!this.#inForce) return;
    if (!this.#wasPausedAtFirst.has(state)) this.#wasPausedAtFirst.set(state, state.isPaused);
    const isDone = isAtEnd(state, this.#endOf(state));
    const isLeftOut = state.ownership === "gone" || (state.isPaused && this.#wasPausedAtFirst.get(state));
    state.setAtLimit(isDone);
    if (isDone || isLeftOut) this.#unfinished.delete(state);
    else this.#unfinished.add(state);
  }

  /** Undefined at the end. */
  #waitsFor(): "ends" | "records" | "resume" | "group" | undefined {
    if (!this.#ends.succeeded()) return "ends";
    // A position passes markers and aborted records with no record, and no report of a change.
    for (const state of this.#unfinished) {
      this.#review(state);
      if (this.#unfinished.has(state) && !state.isPaused) return "records";
    }
    if (this.#unfinished.size > 0) return "resume";
    const group = this.#parts.group();
    return !group || (group.isSettled && this.#isAssignmentWhole(group)) ? undefined : "group";
  }

  #isAssignmentWhole(group: AssigningGroup): boolean {
    const { assignment, pollLoop } = this.#parts;
    const inForce = this.#inForce;
    if (inForce && this.#confirmed !== "pending" && this.#confirmed !== assignment.revision) {
      this.#confirmed = "pending";
      whenDone(group.awaitWholeAssignment(this.#ends.value().partitions, inForce.abort.signal), () => {
        if (this.#inForce === inForce) this.#confirmed = assignment.revision;
        pollLoop.notify();
      });
    }
    return this.#confirmed === assignment.revision;
  }
}

function isAtEnd({ position }: PartitionState, end: bigint): boolean {
  return (position?.offset ?? 0n) >= end;
}
