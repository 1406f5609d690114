import { hasCode } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import {
  type AdminClient,
  type ConfigDescription,
  KafkaError,
  type PartitionDescription,
  type PartitionReassignment,
  type TopicDescription,
} from "../../index.ts";
import { outcomesOf } from "../outcomes.ts";
import { chooseTopics } from "./choose.ts";
import { inHashMapOrder, partitionRow, type ShownPartition, type ShownTopic, topicRow } from "./description.ts";
import type { Condition, DescribeOptions } from "./options.ts";
import type { Report } from "./report.ts";

interface ClusterState {
  readonly liveBrokers: ReadonlySet<number>;
  /** By the partition's name. */
  readonly reassignments: ReadonlyMap<string, PartitionReassignment>;
}

export async function describe(admin: AdminClient, options: DescribeOptions, report: Report): Promise<void> {
  const { choice, conditions, onlyOverrides } = options;
  const names = (await chooseTopics(admin, choice, report)).map(({ name }) => name);
  if (names.length === 0) return;
  const [descriptions, configs, cluster] = await Promise.all([
    outcomesOf(admin.describeTopics(names)),
    outcomesOf(admin.describeConfigs(names.map((name) => ({ type: "topic", name })))),
    clusterState(admin),
  ]);
  const topics = descriptions.flatMap((description, at) => {
    const config = configs[at] as ConfigDescription | KafkaError;
    if (description instanceof KafkaError || config instanceof KafkaError) return [];
    const topic = showTopic(description, config, cluster, conditions);
    const isWanted = onlyOverrides ? Object.keys(topic.configs).length > 0 : topic.partitions.length > 0;
    return isWanted ? [topic] : [];
  });
  await report.print(topics, () =>
    topics.flatMap((topic) => [
      ...(conditions.length > 0 ? [] : [topicRow(topic)]),
      ...(onlyOverrides ? [] : topic.partitions.map((each) => partitionRow(topic.topic, each, !choice.topicId))),
    ]),
  );
  await report.failWith([...descriptions, ...configs]);
}

async function clusterState(admin: AdminClient): Promise<ClusterState> {
  const [{ brokers }, reassignments] = await Promise.all([
    admin.describeCluster(),
    admin.listPartitionReassignments().catch((error: unknown) => {
      if (hasCode(error, "UNSUPPORTED_VERSION", "CLUSTER_AUTHORIZATION_FAILED")) return [];
      throw error;
    }),
  ]);
  return {
    liveBrokers: new Set(brokers.map(({ id }) => id)),
    reassignments: new Map(reassignments.map((each) => [nameOf(each), each])),
  };
}

function showTopic(
  { name, topicId, isInternal, partitions }: TopicDescription,
  { configs }: ConfigDescription,
  { liveBrokers, reassignments }: ClusterState,
  conditions: Condition[],
): ShownTopic {
  const minInSync = Number(configs["min.insync.replicas"]?.value ?? 1);
  const meets: Record<Condition, (partition: ShownPartition) => boolean> = {
    "under-replicated-partitions": (each) => each.inSyncReplicas.length < replicationFactorOf(each),
    "unavailable-partitions": ({ leader }) => leader === null || !liveBrokers.has(leader),
    "under-min-isr-partitions": ({ leader, inSyncReplicas }) => leader === null || inSyncReplicas.length < minInSync,
    "at-min-isr-partitions": ({ inSyncReplicas }) => inSyncReplicas.length === minInSync,
  };
  const all = partitions.map((each) => showPartition(each, reassignments.get(nameOf(each))));
  const overrides = inHashMapOrder(Object.entries(configs)).filter(([, { source }]) => source !== "default");
  return {
    topic: name,
    topicId,
    isInternal,
    partitionCount: all.length,
    replicationFactor: all[0] ? replicationFactorOf(all[0]) : 0,
    configs: Object.fromEntries(overrides.map(([key, { value }]) => [key, value])),
    partitions: all.filter((each) => conditions.length === 0 || conditions.some((name) => meets[name](each))),
  };
}

function showPartition({ topic: _, ...partition }: PartitionDescription, move?: PartitionReassignment): ShownPartition {
  return { ...partition, addingReplicas: move?.addingReplicas ?? [], removingReplicas: move?.removingReplicas ?? [] };
}

/** Replicas that are being added do not count, unless the reassignment has ended since it was listed. */
function replicationFactorOf({ replicas, addingReplicas, removingReplicas }: ShownPartition): number {
  const hasEnded = removingReplicas.some((id) => !replicas.includes(id));
  return replicas.filter((id) => hasEnded || !addingReplicas.includes(id)).length;
}
