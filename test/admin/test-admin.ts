import { AdminClient } from "../../src/index.ts";
import { apis } from "../../src/protocol/index.ts";
import { silentLogger } from "../support/admin.ts";
import { TestCluster } from "../support/test-cluster.ts";

/**
 * An admin of two in-memory brokers. `topics` has the number of partitions, by name. They offer every API: a test
 * gives its own handler for one that they do not model.
 */
export function testAdmin(topics: Record<string, number> = {}) {
  const cluster = new TestCluster({ brokers: 2, topics, brokerConfigs: { "offsets.topic.num.partitions": 1 } });
  cluster.hook("ApiVersions", async (_, usual) => {
    const answer = await usual();
    const others = Object.values(apis).filter(({ key }) => !answer.apiKeys.some(({ apiKey }) => apiKey === key));
    const ranges = others.map(({ key: apiKey, minVersion, maxVersion }) => ({ apiKey, minVersion, maxVersion }));
    return { ...answer, apiKeys: [...answer.apiKeys, ...ranges] };
  });
  const admin = new AdminClient({ "bootstrap.servers": "broker1.test:9092", logger: silentLogger }, cluster.platform);
  return { admin, cluster, kafka: cluster.kafka, clock: cluster.clock, handlers: cluster.handlers };
}
