import { parseAddress } from "../../src/common/transport.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import type { ClusterInfo } from "../../tools/kafka/index.ts";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import { CLUSTER_ID } from "../../tools/kafka/properties.ts";

/** An in-memory Kafka with the settings that tools/kafka gives a real one. */
export function likeTheTestCluster(options = {}) {
  return new InMemoryKafka({
    brokerConfigs: {
      "group.min.session.timeout.ms": 1000,
      "group.consumer.heartbeat.interval.ms": 500,
      "group.consumer.min.heartbeat.interval.ms": 500,
      "group.share.heartbeat.interval.ms": 500,
      "group.share.min.heartbeat.interval.ms": 500,
      "offsets.topic.num.partitions": 3,
      "transaction.state.log.num.partitions": 3,
      "log.retention.ms": -1,
    },
    clusterId: CLUSTER_ID,
    maxBytes: 2 ** 30,
    ...options,
  });
}

/** Listens, and describes the cluster as tools/kafka would, so that Java's tools can be run against it. */
export async function clusterInfoOf(kafka: InMemoryKafka): Promise<ClusterInfo> {
  const servers = await kafka.listen();
  return {
    version: LATEST,
    bootstrapServers: servers,
    brokers: servers.split(",").map((address, at) => ({ id: at + 1, ...parseAddress(address) })),
    tools: { classpath: await kafkaClasspath(LATEST), servers },
  };
}
