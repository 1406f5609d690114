import type { ConsumerCluster } from "../context.ts";
import type { PendingDeserializers } from "../delivery/pending-deserializers.ts";
import type { PollLoop } from "../delivery/poll-loop.ts";
import type { Heartbeats } from "./heartbeats.ts";
import type { Membership } from "./membership.ts";

export interface StallParts {
  readonly cluster: ConsumerCluster;
  readonly pollLoop: PollLoop;
  readonly deserializers: PendingDeserializers;
}

/** Notices when the event loop was blocked, or the caller's code takes too long, and gives up the membership. */
export class StallDetector {
  readonly #parts: StallParts;
  readonly #membership: Membership;
  readonly #heartbeats: Heartbeats;
  /** When we asked to be run next. Being run much later means that the event loop was blocked. */
  #expectedAt = Infinity;
  #lastRunAt = 0;
  /** The caller cannot exceed `max.poll.interval.ms` before this time. */
  #pollDeadline = -Infinity;
  /** A stall that may have ended our session, and when it was over. Records are held back until we know. */
  #suspectedStall: { readonly stallMs: number; readonly since: number } | undefined;

  constructor(parts: StallParts, membership: Membership, heartbeats: Heartbeats) {
    this.#parts = parts;
    this.#membership = membership;
    this.#heartbeats = heartbeats;
  }

  /** Runs before the membership does. */
  check(now: number): void {
    if (now > this.#expectedAt && this.#membership.generation) this.#checkEventLoop(now);
    if (now >= this.#pollDeadline && this.#membership.generation) this.#checkPollInterval(now);
    const stall = this.#suspectedStall;
    if (stall && !this.#isStillSuspected(stall.since, now)) {
      // Under KIP-848 the session timeout is the broker's, so only its response shows that a stall was too long.
      if (!this.#membership.generation) this.#warnOfStall(stall.stallMs, "and the coordinator ended the session");
      this.#suspectedStall = undefined;
    }
    this.#parts.pollLoop.setHeld(this.#suspectedStall !== undefined);
  }

  /** Given when the membership wants to run next, returns when both must. */
  scheduleNext(now: number, membershipAt: number): number {
    const { settings } = this.#parts.cluster.context;
    this.#lastRunAt = now;
    this.#expectedAt = Infinity;
    if (!this.#membership.generation) return membershipAt;
    // The heartbeat's own timer is not enough: it is off while one is in flight, and during a join.
    const everyMs = Math.min(this.#heartbeats.intervalMs, settings["session.timeout.ms"] / 2);
    this.#expectedAt = Math.min(membershipAt, this.#pollDeadline, now + everyMs);
    return this.#expectedAt;
  }

  /** The consumer ends the session itself, so an earlier stall no longer matters. */
  clear(): void {
    this.#suspectedStall = undefined;
    this.#parts.pollLoop.setHeld(false);
  }

  #checkEventLoop(now: number): void {
    const { settings, log } = this.#parts.cluster.context;
    const stallMs = Math.round(now - this.#lastRunAt);
    const sessionMs = settings["session.timeout.ms"];
    if (stallMs > sessionMs) {
      this.#warnOfStall(stallMs, `which is over the session timeout of ${sessionMs} ms`);
      this.#abandon(`the event loop was blocked, or the process suspended, for ${stallMs} ms`);
    } else if (now - this.#expectedAt > this.#heartbeats.intervalMs) {
      // The session may have ended all the same, so the coordinator is asked before more is delivered.
      const message = `The event loop was blocked for ${stallMs} ms, which delayed the heartbeats to the group coordinator.`;
      if (stallMs > sessionMs / 3) log.warnOngoing("stall", message);
      else log.debug(message);
      this.#suspectedStall = { stallMs, since: now };
      this.#heartbeats.hurry();
    }
  }

  #checkPollInterval(now: number): void {
    const { pollLoop, deserializers, cluster } = this.#parts;
    const limitMs = cluster.context.settings["max.poll.interval.ms"];
    const work = pollLoop.slowestWork();
    const callerSince = work?.workingSince ?? Infinity;
    this.#pollDeadline = Math.min(callerSince, deserializers.workingSince(), now) + limitMs;
    if (now < this.#pollDeadline) return;
    let [what, advice] = ["a deserializer has not answered", "Give the deserializer a timeout."];
    if (now >= callerSince + limitMs && work?.describe) {
      [what, advice] = [
        `the handler for ${work.describe()} has not finished`,
        "Raise that setting, or give the handler a timeout.",
      ];
    } else if (now >= callerSince + limitMs) {
      [what, advice] = ["the application has not asked for records", "Raise that setting, or lower max.poll.records."];
    }
    const reason = `${what} within max.poll.interval.ms (${limitMs} ms)`;
    cluster.context.log.warn(`Leaving the group: ${reason}, and its partitions are lost. ${advice}`);
    this.#abandon(reason);
  }

  #abandon(reason: string): void {
    this.#suspectedStall = undefined;
    this.#membership.abandon(reason);
  }

  #warnOfStall(stallMs: number, consequence: string): void {
    this.#parts.cluster.context.log.warn(
      `No heartbeats were sent, because the event loop was blocked, or the process suspended, for ${stallMs} ms, ` +
        `${consequence}. The partitions are lost, and the consumer will join again. ` +
        "Break up long synchronous work, or move it to a worker thread.",
    );
  }

  /**
   * A failed heartbeat proves nothing, since the first one after a suspension often meets a dead socket. So there is
   * time for two. If the coordinator is down for longer than that, the reading goes on.
   */
  #isStillSuspected(since: number, now: number): boolean {
    const { answeredSentAt, timeoutMs } = this.#heartbeats;
    return this.#membership.generation !== undefined && answeredSentAt < since && now < since + 2 * timeoutMs;
  }
}
