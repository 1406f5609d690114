import { afterFailedConnect, type Condition, type Problem, seconds, silentFor } from "../../cluster/status/status.ts";
import { Waits } from "../../cluster/status/waits.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { ProducerCluster } from "../config.ts";
import type { UnfinishedWork } from "./exit-warning.ts";

export interface DiagnosisParts extends UnfinishedWork {
  readonly cluster: ProducerCluster;
}

/** Derives the condition of an open producer, for `status`. */
export class ProducerDiagnosis {
  readonly #parts: DiagnosisParts;
  readonly #unacknowledged = new Waits(() =>
    [...this.#parts.accumulator.activeQueues()].map((queue) => [nameOf(queue), queue.acknowledgedAt]),
  );
  readonly #missingTopics = new Waits(() =>
    [...this.#parts.pendingSends.topics()]
      .filter((topic) => !this.#parts.cluster.metadata.topic(topic)?.partitions.size)
      .map((topic) => [topic, null]),
  );

  constructor(parts: DiagnosisParts) {
    this.#parts = parts;
  }

  condition(now: number): Condition {
    const { cluster, transactions } = this.#parts;
    if (transactions?.fatal) return { state: "failed", reason: transactions.fatal.message };
    const limitMs = cluster.context.settings["request.timeout.ms"];
    // First, because the waits must be looked at even while there is a worse problem.
    const stall = this.#stall(limitMs, now);
    return (
      silentFor(limitMs, "The brokers have", cluster.network.silence) ??
      afterFailedConnect(cluster.failedConnect) ??
      silentFor(limitMs, "The transaction coordinator has", transactions?.coordinatorSilence) ??
      stall ??
      (cluster.network.hasReachedCluster ? "running" : "idle")
    );
  }

  #stall(limitMs: number, now: number): Problem | undefined {
    const { accumulator, cluster } = this.#parts;
    const partition = this.#unacknowledged.over(limitMs + (cluster.context.settings["linger.ms"] ?? 0), now);
    const topic = this.#missingTopics.over(limitMs, now);
    const stalled = (what: string, cause = cluster.network.lastError()): Problem => ({
      state: "stalled",
      reason: cause ? `${what} ${cause.message}` : what,
    });
    if (partition) {
      const queue = [...accumulator.activeQueues()].find((each) => nameOf(each) === partition.name);
      const what = `No record for ${partition.name} has been acknowledged for ${seconds(partition.durationMs)}.`;
      return stalled(what, queue?.lastError);
    }
    if (!topic) return undefined;
    const what = `Records have waited for topic "${topic.name}" for ${seconds(topic.durationMs)}.`;
    return stalled(what, cluster.metadata.topic(topic.name)?.error);
  }
}
