import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { CommitQueue } from "../offsets/commit-queue.ts";
import type { TopicWatcher } from "../partition/topic-watcher.ts";
import { ClassicMembership } from "./classic/membership.ts";
import { ConsumerMembership } from "./consumer/membership.ts";
import { Heartbeats } from "./heartbeats.ts";
import type { Membership } from "./membership.ts";
import { PartitionRebalancer, type RebalancerParts } from "./partition-rebalancer.ts";

export interface GroupOptions extends RebalancerParts {
  readonly coordinator: Coordinator;
  readonly commitQueue: CommitQueue;
  readonly watcher: TopicWatcher;
}

/** The consumer's part in a group, from `subscribe` until it leaves. It also notices when the caller has stalled. */
export class Group implements Manager {
  readonly rebalancer: PartitionRebalancer;
  readonly membership: Membership;
  readonly #options: GroupOptions;
  readonly #heartbeats: Heartbeats;
  /** When we asked to be run next. Being run much later means that the event loop was blocked. */
  #expectedAt = Infinity;
  #lastRunAt = 0;
  /** The stall that has put our place in the group in doubt, and when it ended. */
  #suspectedStall: { readonly stallMs: number; readonly since: number } | undefined;

  constructor(options: GroupOptions) {
    const { cluster, pollLoop } = options;
    this.#options = options;
    this.#heartbeats = new Heartbeats(cluster);
    this.rebalancer = new PartitionRebalancer(options);
    const report = (error: unknown, isFatal?: boolean) =>
      isFatal ? pollLoop.reportFatal(error) : pollLoop.report(error);
    const parts = { ...options, rebalancer: this.rebalancer, heartbeats: this.#heartbeats, report };
    const isClassic = cluster.context.settings["group.protocol"] === "classic";
    this.membership = isClassic ? new ClassicMembership(parts) : new ConsumerMembership(parts);
  }

  start(): void {
    this.#options.commitQueue.membership = this.membership;
    this.#options.cluster.scheduler.add(this);
    this.#options.cluster.scheduler.wake();
  }

  advance(now: number): number {
    const { pollLoop, cluster } = this.#options;
    if (now > this.#expectedAt && this.membership.generation) this.#checkStall(now);
    const pollDeadline = this.#checkPollInterval(now);
    if (this.#suspectedStall && !this.#isStillInDoubt(this.#suspectedStall.since, now)) {
      // Under KIP-848 the session timeout is the broker's, so only its answer shows that a stall was too long.
      if (!this.membership.generation)
        this.#warnOfStall(this.#suspectedStall.stallMs, "and the coordinator ended the session");
      this.#suspectedStall = undefined;
    }
    pollLoop.isHeld = this.#suspectedStall !== undefined;

    const wakeAt = Math.min(this.membership.advance(now), pollDeadline);
    this.#lastRunAt = now;
    // Not left to the heartbeat's own timer, which is off while one is in flight, and during a join.
    const everyMs = Math.min(this.#heartbeats.intervalMs, cluster.context.settings["session.timeout.ms"] / 2);
    this.#expectedAt = this.membership.generation ? Math.min(wakeAt, now + everyMs) : Infinity;
    return Math.min(wakeAt, this.#expectedAt);
  }

  /** Commits, tells the listener and leaves, giving up on what is not done within `timeoutMs`. */
  async leave(reason: string, timeoutMs: number): Promise<void> {
    const { cluster, commitQueue, pollLoop } = this.#options;
    const deadline = cluster.deadline(timeoutMs);
    this.membership.prepareToLeave();
    try {
      await deadline.wait(this.rebalancer.end(timeoutMs));
    } finally {
      await deadline.wait(commitQueue.flush());
      this.rebalancer.dropAll();
      // It is we who end the session, whatever stall came before.
      this.#suspectedStall = undefined;
      await deadline.wait(this.membership.leave(reason));
      cluster.scheduler.remove(this);
      pollLoop.isHeld = false;
      if (commitQueue.membership === this.membership) commitQueue.membership = undefined;
    }
  }

  #checkStall(now: number): void {
    const { settings, log } = this.#options.cluster.context;
    const stallMs = Math.round(now - this.#lastRunAt);
    const sessionMs = settings["session.timeout.ms"];
    if (stallMs > sessionMs) {
      this.#suspectedStall = undefined;
      this.#warnOfStall(stallMs, `which is over the session timeout of ${sessionMs} ms`);
      this.membership.abandon(`the event loop was blocked, or the process suspended, for ${stallMs} ms`);
    } else if (now - this.#expectedAt > this.#heartbeats.intervalMs) {
      // The session may have ended all the same, so the coordinator is asked before more is delivered.
      const message = `The event loop was blocked for ${stallMs} ms, which held up the group's heartbeats.`;
      if (stallMs > sessionMs / 3) log.warnOngoing("stall", message);
      else log.debug(message);
      this.#suspectedStall = { stallMs, since: now };
      this.#heartbeats.hurry();
    }
  }

  #warnOfStall(stallMs: number, consequence: string): void {
    this.#options.cluster.context.log.warn(
      `No heartbeats went out, because the event loop was blocked, or the process suspended, for ${stallMs} ms, ` +
        `${consequence}. The partitions are lost, and the consumer will join again. ` +
        "Break up long synchronous work, or move it to a worker thread.",
    );
  }

  /**
   * Only an answer ends the doubt, for the first heartbeat after a suspension often fails on a dead socket. There is
   * time for that one and another; a coordinator that is down for longer must not stop the reading.
   */
  #isStillInDoubt(since: number, now: number): boolean {
    const { answeredSentAt, timeoutMs } = this.#heartbeats;
    return this.membership.generation !== undefined && answeredSentAt < since && now < since + 2 * timeoutMs;
  }

  /** Gives the time at which the caller will have been away for too long. */
  #checkPollInterval(now: number): number {
    const { pollLoop, cluster } = this.#options;
    const { settings, log } = cluster.context;
    if (!this.membership.generation) return Infinity;
    const limitMs = settings["max.poll.interval.ms"];
    const deadline = (pollLoop.workingSince() ?? now) + limitMs;
    if (now < deadline) return deadline;
    log.warn(
      `Leaving the group: the caller has not asked for records within max.poll.interval.ms (${limitMs} ms), ` +
        "and its partitions are lost. Raise that setting, or lower max.poll.records.",
    );
    this.#suspectedStall = undefined;
    this.membership.abandon(`the caller did not ask for records within max.poll.interval.ms (${limitMs} ms)`);
    return Infinity;
  }
}
