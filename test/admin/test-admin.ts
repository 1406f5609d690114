import { AdminClient } from "../../src/index.ts";
import { silentLogger } from "../support/admin.ts";
import { TestCluster } from "../support/test-cluster.ts";

/** An admin of two in-memory brokers. `topics` has the number of partitions, by name. */
export function testAdmin(topics: Record<string, number> = {}) {
  const cluster = new TestCluster({ brokers: 2, topics, brokerConfigs: { "offsets.topic.num.partitions": 1 } });
  const admin = new AdminClient({ "bootstrap.servers": "broker1.test:9092", logger: silentLogger }, cluster.platform);
  return { admin, cluster, kafka: cluster.kafka, clock: cluster.clock, handlers: cluster.handlers };
}
