import { throwIfError } from "../../cluster/broker-error.ts";
import { OFFSETS_TOPIC } from "../../cluster/offsets-topic.ts";
import { counted } from "../../common/text.ts";
import { DescribeCluster } from "../../protocol/apis/describe-cluster.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { brokerIdAt, readNumericConfig } from "./configs.ts";
import type { ClusterContext } from "./context.ts";
import { ok, problem, type Verdict, warning } from "./finding.ts";
import { checkPartitions, loadTopics, replicasNeeded, type Topic } from "./partitions.ts";

const FACTOR = "offsets.topic.replication.factor";
/** Kafka's default. With min.insync.replicas=2, it survives the loss of one broker. */
const USUAL_FACTOR = 3;
const FENCED_BROKERS_SINCE = 2;

/** The metadata of `__consumer_offsets`, or undefined if the topic does not exist. */
export async function loadOffsetsTopic(context: ClusterContext): Promise<Topic | undefined> {
  // Before Kafka 2.8, which added DescribeCluster, asking for this topic by name creates it even with auto-creation
  // off.
  const canBeNamed = context.bootstrap.versions.maxVersion(DescribeCluster) !== undefined;
  const topics = await loadTopics(context, canBeNamed ? [OFFSETS_TOPIC] : null);
  return topics.find(
    ({ name, errorCode }) => name === OFFSETS_TOPIC && errorCode !== errorCodes.UNKNOWN_TOPIC_OR_PARTITION,
  );
}

export async function checkOffsetsTopic(context: ClusterContext): Promise<Verdict[]> {
  const topic = await loadOffsetsTopic(context);
  if (!topic) return [await checkCreation(context)];
  if (topic.errorCode === errorCodes.TOPIC_AUTHORIZATION_FAILED) {
    const fix = "That needs Describe on the topic, which consumers can do without.";
    return [warning(`${OFFSETS_TOPIC} was not checked: this client may not see it.`, fix)];
  }
  throwIfError(topic.errorCode, { what: "Metadata", node: context.bootstrap.node, topic: OFFSETS_TOPIC });
  return [...(await checkPartitions(context, topic, "Commits")), checkReplication(context, topic)];
}

function checkReplication({ bootstrap }: ClusterContext, { partitions }: Topic): Verdict {
  const factor = partitions.reduce((least, { replicaNodes }) => Math.min(least, replicaNodes.length), Infinity);
  // A broker that is down is missing from the broker list, but still appears as a replica.
  const { size: brokers } = new Set([
    ...bootstrap.metadata.brokers.map(({ nodeId }) => nodeId),
    ...partitions.flatMap(({ replicaNodes }) => replicaNodes),
  ]);
  const wanted = Math.min(brokers, USUAL_FACTOR);
  return judgeFactor(
    factor,
    brokers,
    `${OFFSETS_TOPIC} has replication factor ${factor}, on a cluster of ${counted(brokers, "broker")}.`,
    `Give each partition ${wanted} replicas with kafka-wire reassign-partitions. ${FACTOR} counts only when the topic is created.`,
  );
}

function judgeFactor(factor: number, brokers: number, fact: string, fix: string): Verdict {
  if (factor >= Math.min(brokers, USUAL_FACTOR)) return ok(fact);
  if (factor > 1) return warning(fact, fix);
  return problem(`${fact} While any one broker is down, the groups that live on it can neither join nor commit.`, fix);
}

/**
 * Predicts from the broker's configs whether the topic can be created. FindCoordinator would show that, but would
 * create it.
 */
async function checkCreation(context: ClusterContext): Promise<Verdict> {
  const { node, metadata } = context.bootstrap;
  const id = await brokerIdAt(context, node, metadata.brokers[0]?.nodeId ?? 0);
  const read = (key: string) => readNumericConfig(context, node, { type: "broker", name: String(id) }, key);
  const [factor, minIsr] = id === undefined ? [] : await Promise.all([read(FACTOR), read("min.insync.replicas")]);
  const brokers = await countBrokers(context);
  const missing = `${OFFSETS_TOPIC} does not exist`;
  if (typeof factor !== "number" || typeof minIsr !== "number") {
    return warning(
      `${missing} yet, and this client cannot read ${FACTOR} to see whether it can be created.`,
      `Check that ${FACTOR} is at most ${brokers}. Reading it needs DescribeConfigs on the cluster.`,
    );
  }
  if (factor > brokers) {
    return problem(
      `${missing} and cannot be created: ${FACTOR} is ${factor}, and the cluster has ${counted(brokers, "broker")}. ` +
        "No group can join or commit.",
      `Set ${FACTOR}=${brokers} on every broker and restart it, or start ${factor - brokers} more.`,
    );
  }
  if (replicasNeeded(context, minIsr, factor) > factor) {
    return problem(
      `${missing} yet, and will take no commits: min.insync.replicas is ${minIsr}, and ${FACTOR} only ${factor}.`,
      `Set min.insync.replicas to ${factor} or less on every broker.`,
    );
  }
  return judgeFactor(
    factor,
    brokers,
    `${missing} yet. The first group will create it, with replication factor ${factor} on ${counted(brokers, "broker")}.`,
    `Before any group starts, set ${FACTOR}=${Math.min(brokers, USUAL_FACTOR)} on every broker and restart it.`,
  );
}

/** KRaft also places replicas on fenced brokers, which are registered but down. Kafka 4.0 and later can list them. */
export async function countBrokers({ cluster, bootstrap }: ClusterContext): Promise<number> {
  const up = bootstrap.metadata.brokers.length;
  if ((bootstrap.versions.maxVersion(DescribeCluster) ?? -1) < FENCED_BROKERS_SINCE) return up;
  const { brokers } = await cluster.network.send(bootstrap.node, DescribeCluster, { includeFencedBrokers: true });
  return Math.max(up, brokers.length);
}
