import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { afterFailedConnect, type Condition, type Problem, seconds, silentFor } from "../../cluster/status/status.ts";
import { UNKNOWN, type Wait, Waits } from "../../cluster/status/waits.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PollLoop } from "../delivery/poll-loop.ts";
import type { PartitionRebalancer } from "../group/partition-rebalancer.ts";
import type { ConsumerMeters } from "../metrics.ts";
import type { EndOffsets } from "../offsets/end-offsets.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { Subscription } from "../subscription.ts";
import { reasonFor } from "./reason.ts";

/** `EndOffsets` hears of a partition only this often, so a shorter silence means nothing. */
const MIN_LEADER_SILENCE_MS = 5000;

export interface DiagnosisParts {
  readonly cluster: ConsumerCluster;
  readonly subscription: Subscription;
  readonly assignment: Assignment;
  readonly pollLoop: PollLoop;
  readonly endOffsets: EndOffsets;
  readonly meters: ConsumerMeters;
  readonly coordinator: Coordinator | undefined;
  readonly rebalancer: () => PartitionRebalancer | undefined;
}

/** Derives the condition of an open consumer, for `status`. */
export class ConsumerDiagnosis {
  readonly #parts: DiagnosisParts;
  readonly #leaders = new Waits(() =>
    this.#parts.assignment
      .all()
      .filter(({ isDeliverable }) => isDeliverable && this.#isReading)
      .map((state) => [state.name, this.#parts.endOffsets.answeredAt(state)]),
  );
  readonly #backlogs = new Waits((known) => this.#listBacklogs(known));
  readonly #commits = new Waits(() => this.#listFailingCommits());
  readonly #missingTopics = new Waits(() => this.#listMissingTopics());
  readonly #unpaused = new Set<object>();
  /** The counts of commits when a new failure was last seen. */
  #commitFailure = { failed: 0, succeeded: 0, at: -Infinity };

  constructor(parts: DiagnosisParts) {
    this.#parts = parts;
    parts.assignment.onChange((state) => {
      if (state.isPaused || state.ownership === "gone") this.#unpaused.delete(state);
      else this.#unpaused.add(state);
    });
  }

  condition(now: number): Condition {
    const { cluster, subscription, assignment, pollLoop, coordinator } = this.#parts;
    const { "request.timeout.ms": silenceMs, "max.poll.interval.ms": stallMs } = cluster.context.settings;
    // First, because the waits must be looked at even while there is a worse problem.
    const leader = this.#leaders.over(Math.max(silenceMs, MIN_LEADER_SILENCE_MS), now);
    const backlog = this.#backlogs.over(stallMs, now);
    const commits = this.#commits.over(stallMs, now);
    const missing = this.#missingTopics.over(silenceMs, now);
    const { failure } = pollLoop;
    if (failure) return { state: "failed", reason: reasonFor(failure.error) };
    const { slowStop } = pollLoop;
    if (slowStop) return { state: "stalled", reason: slowStop };

    const isPaused = assignment.size > 0 && this.#unpaused.size === 0;
    if (isPaused && !subscription.usesGroup) return "paused";
    const silence =
      silentFor(silenceMs, "The brokers have", cluster.network.silence) ??
      afterFailedConnect(cluster.failedConnect) ??
      silentFor(silenceMs, "The group coordinator has", coordinator?.silence);
    if (silence) return silence;
    if (leader) return this.#silentLeader(leader);
    if (missing) {
      const reason = `The subscribed topic "${missing.name}" has been missing for ${seconds(missing.durationMs)} (${missing.mark}).`;
      return { state: "stalled", reason };
    }
    if (backlog) {
      const reason = `${backlog.name} has had a backlog for ${seconds(backlog.durationMs)}, and offset ${backlog.mark} is still not finished.`;
      return { state: "stalled", reason };
    }
    const rebalance = this.#longRebalance(stallMs + silenceMs, now);
    if (rebalance) return rebalance;
    if (commits) {
      const reason = `Every commit has failed for ${seconds(commits.durationMs)}. The log has the errors.`;
      return { state: "stalled", reason };
    }
    if (!this.#isReading) return "idle";
    if (this.#isRebalancing) return "rebalancing";
    return isPaused ? "paused" : "running";
  }

  get #isReading(): boolean {
    return this.#parts.subscription.type !== "none" && this.#parts.cluster.scheduler.isRunning;
  }

  get #isRebalancing(): boolean {
    return this.#parts.rebalancer()?.isSettled === false;
  }

  /**
   * The mark is the first unfinished offset, so a stuck record shows even while later ones finish. A wait outlasts a
   * rebalance: a handler that hangs causes one, and gets the same record again.
   */
  *#listBacklogs(known: Iterable<string>): Iterable<[string, unknown]> {
    const absent = new Set(this.#isRebalancing ? known : []);
    for (const { name, isPaused, isAtLimit, finished, hasUnfinished, lag } of this.#parts.assignment.all()) {
      absent.delete(name);
      if (isPaused || ((lag === 0n || isAtLimit) && !hasUnfinished)) continue;
      yield [name, finished && (lag !== null || hasUnfinished) ? finished.offset : UNKNOWN];
    }
    for (const name of absent) yield [name, UNKNOWN];
  }

  /** A pattern that matches nothing may be meant to wait. A topic given by name is meant to exist. */
  *#listMissingTopics(): Iterable<[string, unknown]> {
    const { cluster, subscription } = this.#parts;
    if (subscription.type !== "topics" || !this.#isReading) return;
    for (const name of subscription.topics ?? []) {
      const error = cluster.metadata.topic(name)?.error;
      if (error) yield [name, error.code];
    }
  }

  /** Transactions that keep aborting finish the same records again and again, which would pass for progress. */
  #listFailingCommits(): [string, unknown][] {
    const { clock, settings } = this.#parts.cluster.context;
    const { total, failed } = this.#parts.meters.commits;
    const succeeded = total - failed;
    if (failed !== this.#commitFailure.failed) this.#commitFailure = { failed, succeeded, at: clock.now() };
    // One failure, and then nothing more to commit, is no stall.
    const isRecent = clock.now() < this.#commitFailure.at + settings["max.poll.interval.ms"] / 2;
    return isRecent && succeeded === this.#commitFailure.succeeded ? [["commits", succeeded]] : [];
  }

  #silentLeader({ name, durationMs }: Wait): Problem {
    const { assignment, cluster } = this.#parts;
    const state = assignment.all().find((each) => each.name === name);
    const topicError = state && cluster.metadata.topic(state.topic)?.error;
    const cause = state?.error ?? topicError ?? state?.lastRetriedError ?? cluster.network.lastError();
    const reason = `No broker has served ${name} for ${seconds(durationMs)}. ${cause?.message ?? ""}`;
    return { state: "disconnected", reason: reason.trim() };
  }

  #longRebalance(limitMs: number, now: number): Problem | undefined {
    const { pollLoop, rebalancer } = this.#parts;
    const durationMs = now - (rebalancer()?.rebalancingSince ?? now);
    if (durationMs < limitMs) return undefined;
    const why = pollLoop.isWaiting ? "" : " It waits for the application to ask for records.";
    return { state: "stalled", reason: `A rebalance has not ended in ${seconds(durationMs)}.${why}` };
  }
}
