import type { InterceptedClient } from "../cluster/interceptor.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { ConsumerMetrics } from "../consumer/metrics.ts";
import { groupAttributes, placeAttributes } from "./attributes.ts";
import type { Instruments } from "./instruments.ts";

const COUNTS = ["retried", "skipped", "deadLettered", "rebalances"] as const;

/**
 * Copies a consumer's `metrics()` into instruments, at each collection and at its close. Observable instruments could
 * not take that last sample: the last dead letters would go uncounted, and the SDK would export the last lag for ever.
 */
export class ConsumerSampler {
  readonly #client: InterceptedClient;
  readonly #instruments: Instruments;
  #counts = { retried: 0, skipped: 0, deadLettered: 0, rebalances: 0 };
  #withLag = new Map<string, TopicPartition>();

  constructor(client: InterceptedClient, instruments: Instruments) {
    this.#client = client;
    this.#instruments = instruments;
    instruments.collection.addCallback(this.#sample);
  }

  close(): void {
    this.#instruments.collection.removeCallback(this.#sample);
    this.#sample();
  }

  readonly #sample = (): void => {
    const instruments = this.#instruments;
    const metrics = this.#client.metrics();
    // A share consumer has no lag of its own, no retries and no rebalances.
    if (!("partitions" in metrics)) return;
    const { partitions, failures, rebalances } = metrics as ConsumerMetrics;
    const group = groupAttributes(this.#client);
    const counts = { ...failures, rebalances: rebalances.total };
    for (const name of COUNTS) instruments[name].add(counts[name] - this.#counts[name], group);
    this.#counts = counts;

    const record = (partition: TopicPartition, lag: number) =>
      instruments.lag.record(lag, {
        ...group,
        ...placeAttributes(partition),
        "messaging.client.id": this.#client.clientId,
      });
    const before = this.#withLag;
    this.#withLag = new Map();
    for (const partition of partitions) {
      const name = nameOf(partition);
      if (partition.lag !== null) record(partition, partition.lag);
      if (before.delete(name) || partition.lag !== null) this.#withLag.set(name, partition);
    }
    // A series cannot be removed. With 0, a sum over the group counts a partition that has moved only once.
    for (const partition of before.values()) record(partition, 0);
  };
}
