import { onTestFinished } from "vitest";
import { ShareConsumer } from "../../../src/consumer/share/share-consumer.ts";
import type { InMemoryKafkaOptions } from "../../../src/testing/index.ts";
import { Random } from "../../simulation/random.ts";
import { recordingLogger } from "../../support/consumers.ts";
import { GROUP, OrdersCluster, TOPIC } from "../../support/orders-cluster.ts";

export const LOCK_MS = 30_000;
export const EXPLICIT = { "share.acknowledgement.mode": "explicit" };
const TYPES = ["gap", "accept", "release", "reject", "renew"];

/** An OrdersCluster whose group is a share group that reads from the beginning. */
export class ShareCluster extends OrdersCluster {
  #members = 0;

  constructor(logs: Uint8Array[][], options: InMemoryKafkaOptions = {}, groupConfigs = {}) {
    super(...logs, {
      ...options,
      groupConfigs: { [GROUP]: { "share.auto.offset.reset": "earliest", ...groupConfigs } },
    });
  }

  /** Every acknowledgement that was sent, for each of its offsets. */
  get acknowledgements() {
    return this.requests
      .filter(({ api }) => ["ShareFetch", "ShareAcknowledge"].includes(api.name))
      .flatMap(acknowledgementsOf);
  }

  /** The same, as in "accept 3". */
  get sent() {
    return this.acknowledgements.map(({ type, offset }) => `${type} ${offset}`);
  }

  /** A subscribed consumer of strings. It closes with the test. */
  worker(config = {}, topics = [TOPIC]) {
    const logger = recordingLogger();
    const defaults = { "bootstrap.servers": "broker1.test:9092", "group.id": GROUP, "value.deserializer": "string" };
    const platform = { ...this.platform, random: new Random(++this.#members).next };
    const consumer = new ShareConsumer({ ...defaults, logger, ...config }, platform);
    onTestFinished(() => this.clock.until(consumer.close()));
    consumer.subscribe(topics);
    return Object.assign(consumer, {
      warnings: logger.warnings,
      /** One poll, with the clock running. */
      next: async (timeoutMs = 10_000) => [...(await this.clock.until(consumer.poll(timeoutMs)))],
      commit: () => this.clock.until(consumer.commitSync()),
    });
  }
}

export function acknowledgementsOf({ body }) {
  return body.topics.flatMap(({ partitions }) =>
    partitions.flatMap(({ partitionIndex: partition, acknowledgementBatches }) =>
      acknowledgementBatches.flatMap(({ firstOffset, lastOffset, acknowledgeTypes: [type] }) =>
        Array.from({ length: Number(lastOffset - firstOffset) + 1 }, (_, at) => ({
          partition,
          offset: Number(firstOffset) + at,
          type: TYPES[type],
        })),
      ),
    ),
  );
}
