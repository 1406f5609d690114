import { KafkaError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { groupBy, namesOf } from "../../common/topic-partition.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import { Metadata } from "../../protocol/apis/metadata.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { readNumericConfig } from "./configs.ts";
import type { ClusterContext } from "./context.ts";
import { brokersNamed, ok, problem, type Verdict, warning } from "./finding.ts";

export type Topic = ResponseOf<typeof Metadata>["topics"][number];
type Partition = Topic["partitions"][number];

/** From Kafka 3.7 on, min.insync.replicas is capped at the number of replicas. This Fetch version identifies 3.7. */
const CAPS_MIN_ISR_SINCE_FETCH = 16;
const AUTHORIZED_OPERATIONS_SINCE = 8;

/** The metadata of the named topics, or of all topics if `names` is null. It never creates a topic. */
export async function loadTopics({ cluster, bootstrap }: ClusterContext, names: string[] | null): Promise<Topic[]> {
  const response = await cluster.network.send(bootstrap.node, Metadata, (version) => ({
    topics: names?.map((name) => ({ name })) ?? null,
    allowAutoTopicCreation: false,
    includeTopicAuthorizedOperations: names !== null && version >= AUTHORIZED_OPERATIONS_SINCE,
  }));
  return response.topics;
}

/** How many in-sync replicas a write with acks=all, or a commit, really needs. */
export function replicasNeeded({ bootstrap }: ClusterContext, minIsr: number, replicas: number): number {
  return (bootstrap.versions.maxVersion(Fetch) ?? 0) >= CAPS_MIN_ISR_SINCE_FETCH ? Math.min(minIsr, replicas) : minIsr;
}

/** Checks a topic's leaders and in-sync replicas. `writes` names what would fail in the messages, such as "Commits". */
export async function checkPartitions(context: ClusterContext, topic: Topic, writes: string): Promise<Verdict[]> {
  const name = topic.name ?? "";
  const setting = await readNumericConfig(
    context,
    context.bootstrap.node,
    { type: "topic", name },
    "min.insync.replicas",
  );
  const minIsr = setting instanceof KafkaError ? 1 : setting;
  const needed = ({ replicaNodes }: Partition) => replicasNeeded(context, minIsr, replicaNodes.length);
  const replicasOf = (partitions: Partition[]) => brokersNamed(partitions.flatMap(({ replicaNodes }) => replicaNodes));
  const outOfSyncBrokersOf = (partitions: Partition[]) =>
    brokersNamed(partitions.flatMap((each) => each.replicaNodes.filter((id) => !each.isrNodes.includes(id))));

  // Each partition is reported once, for the first of these problems that it has.
  const faults: [has: (partition: Partition) => boolean, describe: (names: string, all: Partition[]) => Verdict][] = [
    [
      ({ errorCode }) => errorCode === errorCodes.LISTENER_NOT_FOUND,
      (names, all) =>
        problem(
          `The leader of ${names} lacks the listener that this client came in by.`,
          `Give every broker a listener of that name: look at listeners on ${replicasOf(all)}.`,
        ),
    ],
    [
      ({ leaderId }) => leaderId < 0,
      (names, all) =>
        problem(
          `There is no leader for ${names}. ${writes} there fail.`,
          `Bring back a replica that was in sync; the replicas are on ${replicasOf(all)}.`,
        ),
    ],
    [
      ({ leaderId }) => !context.reachable.has(leaderId),
      (names, all) =>
        problem(
          `The leader of ${names} cannot be reached from here. ${writes} there fail.`,
          `Mend the listener of ${brokersNamed(all.map(({ leaderId }) => leaderId))}, as above.`,
        ),
    ],
    [
      (partition) => partition.replicaNodes.length < needed(partition),
      (names) =>
        problem(
          `min.insync.replicas is ${minIsr}, more than all the replicas of ${names}. ${writes} there fail.`,
          `Lower min.insync.replicas of ${name} with kafka-wire configs, or add replicas with kafka-wire reassign-partitions.`,
        ),
    ],
    [
      (partition) => partition.isrNodes.length < needed(partition),
      (names, all) =>
        problem(
          `Too few replicas of ${names} are in sync for min.insync.replicas=${minIsr}. ${writes} there fail.`,
          `Bring ${outOfSyncBrokersOf(all)} back in sync, or lower min.insync.replicas of ${name}.`,
        ),
    ],
    [
      ({ isrNodes, replicaNodes }) => isrNodes.length < replicaNodes.length,
      (names, all) =>
        problem(
          `Not every replica of ${names} is in sync. ${writes} still work, with less to spare.`,
          `Bring ${outOfSyncBrokersOf(all)} back in sync: start what is down, and let it catch up.`,
        ),
    ],
  ];

  const sorted = topic.partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  const byFault = groupBy(sorted, (partition) => faults.find(([has]) => has(partition)));
  const verdicts = faults.flatMap((fault) => {
    const all = byFault.get(fault);
    return all ? fault[1](namesOf(all.map((each) => ({ topic: name, partition: each.partitionIndex }))), all) : [];
  });
  if (verdicts.length === 0) {
    verdicts.push(
      ok(`${name} has ${counted(sorted.length, "partition")}, each with a leader and every replica in sync.`),
    );
  }
  if (setting instanceof KafkaError) {
    verdicts.push(
      warning(
        `min.insync.replicas of ${name} was not checked (${setting.code}).`,
        "That needs DescribeConfigs on the topic.",
      ),
    );
  } else if (sorted.some((each) => each.replicaNodes.length > 1 && each.replicaNodes.length === needed(each))) {
    verdicts.push(
      warning(
        `min.insync.replicas=${minIsr} asks for every replica of ${name}. ${writes} fail whenever one is down.`,
        "Keep min.insync.replicas below the replication factor.",
      ),
    );
  }
  return verdicts;
}
