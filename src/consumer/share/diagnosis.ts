import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { afterFailedConnect, type Condition, seconds, silentFor } from "../../cluster/status/status.ts";
import { Waits } from "../../cluster/status/waits.ts";
import type { PollLoop } from "../delivery/poll-loop.ts";
import { reasonFor } from "../status/reason.ts";
import type { Subscription } from "../subscription.ts";
import type { ShareCluster } from "./context.ts";
import type { ShareMember } from "./share-member.ts";
import type { ShareRunner } from "./share-runner.ts";

/** A new group gets its partitions within two heartbeats, which are 5 s apart by default. */
const MAX_UNASSIGNED_MS = 15_000;
/** The default of share.coordinator.state.topic.replication.factor. */
const STATE_REPLICAS = 3;

export interface ShareDiagnosisParts {
  readonly cluster: ShareCluster;
  readonly subscription: Subscription;
  readonly coordinator: Coordinator;
  readonly pollLoop: PollLoop;
  member(): ShareMember | undefined;
  runner(): ShareRunner | undefined;
}

/** Derives the condition of an open share consumer, for `status`. */
export class ShareDiagnosis {
  readonly #parts: ShareDiagnosisParts;
  readonly #failing = new Waits(() => this.#listFailing().map(([{ name }]) => [name, true]));
  readonly #missingTopics = new Waits(() => this.#listMissingTopics());
  /** Every member gets some partition, so having none is a fault. */
  readonly #unassigned = new Waits(() => (this.#isUnassigned ? [["assignment", true]] : []));

  constructor(parts: ShareDiagnosisParts) {
    this.#parts = parts;
  }

  condition(now: number): Condition {
    const { cluster, coordinator, pollLoop, member, runner } = this.#parts;
    const { settings, log } = cluster.context;
    const { "request.timeout.ms": silenceMs, "max.poll.interval.ms": stallMs } = settings;
    // First, because the waits must be looked at even while there is a worse problem.
    const failing = this.#failing.over(silenceMs, now);
    const missing = this.#missingTopics.over(silenceMs, now);
    const unassigned = this.#unassigned.over(MAX_UNASSIGNED_MS, now);
    const { failure, slowStop } = pollLoop;
    if (failure) return { state: "failed", reason: reasonFor(failure.error) };
    if (slowStop) return { state: "stalled", reason: slowStop };
    const silence =
      silentFor(silenceMs, "The brokers have", cluster.network.silence) ??
      afterFailedConnect(cluster.failedConnect) ??
      silentFor(silenceMs, "The group coordinator has", coordinator.silence);
    if (silence) return silence;
    if (failing) {
      const [, error] = this.#listFailing().find(([{ name }]) => name === failing.name) ?? [];
      const reason = `No broker has served ${failing.name} for ${seconds(failing.durationMs)}. ${error?.message}`;
      return { state: "disconnected", reason };
    }
    if (missing) {
      const reason = `The subscribed topic "${missing.name}" has been missing for ${seconds(missing.durationMs)} (${missing.mark}).`;
      return { state: "stalled", reason };
    }
    if (unassigned) {
      const reason = this.#whyUnassigned(unassigned.durationMs);
      // No request fails, so nothing else would tell of it.
      log.warnOngoing("unassigned", reason);
      return { state: "stalled", reason };
    }
    if (!this.#isReading) return "idle";
    const outage = runner()?.failingFor(silenceMs, now);
    if (outage) return { state: "stalled", reason: outage };
    const work = pollLoop.slowestWork();
    if (work && now - work.workingSince >= stallMs) {
      const who = work.describe
        ? `The handler for ${work.describe()} has not returned`
        : "Nobody has asked for records";
      return { state: "stalled", reason: `${who} for ${seconds(now - work.workingSince)}.` };
    }
    return member()?.fetcher.partitionCount ? "running" : "rebalancing";
  }

  get #isReading(): boolean {
    return this.#parts.member() !== undefined && this.#parts.cluster.scheduler.isRunning;
  }

  get #isUnassigned(): boolean {
    const { cluster, subscription, member } = this.#parts;
    const exists = (topic: string) => (cluster.metadata.topic(topic)?.partitions.size ?? 0) > 0;
    const membership = member()?.membership;
    return !!membership?.isMember && membership.assignment.length === 0 && !!subscription.topics?.some(exists);
  }

  #listFailing() {
    return [...(this.#parts.member()?.fetcher.failing() ?? [])];
  }

  *#listMissingTopics(): Iterable<[string, unknown]> {
    const { cluster, subscription } = this.#parts;
    for (const name of this.#isReading ? (subscription.topics ?? []) : []) {
      const error = cluster.metadata.topic(name)?.error;
      if (error) yield [name, error.code];
    }
  }

  #whyUnassigned(durationMs: number): string {
    const { cluster, coordinator } = this.#parts;
    const { length } = cluster.metadata.brokers;
    const advice =
      length < STATE_REPLICAS
        ? `By default it needs ${STATE_REPLICAS} brokers, and this cluster has ${length}: set the brokers' ` +
          "share.coordinator.state.topic.replication.factor and share.coordinator.state.topic.min.isr to 1."
        : "Check that it has leaders and enough replicas in sync.";
    return (
      `Share group "${coordinator.key}" has assigned no partitions for ${seconds(durationMs)}. ` +
      `The brokers probably cannot create or write the topic __share_group_state. ${advice}`
    );
  }
}
