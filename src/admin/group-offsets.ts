import { checkOffsets, checkPartitions, type ExplicitOffset, type OffsetToCommit } from "../cluster/arguments.ts";
import { brokerError, type Operation } from "../cluster/broker-error.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { fetchAllCommitted, fetchCommitted, type StoredOffset, sendCommit } from "../cluster/committed-offsets.ts";
import { indexAnswers } from "../cluster/each.ts";
import { Coordinator } from "../cluster/routing/coordinator.ts";
import { withJson } from "../common/json.ts";
import { allResults } from "../common/results.ts";
import { byTopic, nameOf, type TopicPartition, toTopicPartition } from "../common/topic-partition.ts";
import { OffsetDelete } from "../protocol/apis/offset-delete.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkBoolean, checkDistinct, checkGroupId } from "./arguments.ts";
import { byName } from "./partitions.ts";
import { failFastOnUnknownTopic, throwIfError } from "./response-errors.ts";

export interface ListGroupOffsetsOptions extends CallOptions {
  /** Lists only these partitions, in this order. A partition with no commit has a null offset. */
  partitions?: readonly TopicPartition[];
  /** Waits for open transactions that have committed offsets for the group. */
  requireStable?: boolean;
}

const NOT_A_MEMBER = { generationId: -1, memberId: "", groupInstanceId: null };
const HAS_MEMBERS: number[] = [errorCodes.UNKNOWN_MEMBER_ID, errorCodes.REBALANCE_IN_PROGRESS];

/** An offset below `lowest` counts as none. kafkajs commits -1 and -2, for the end and the start of a partition. */
export async function listConsumerGroupOffsets(
  cluster: Cluster,
  groupId: string,
  options: ListGroupOffsetsOptions,
  lowest = 0n,
): Promise<StoredOffset[]> {
  const coordinator = new Coordinator(cluster, checkGroupId(groupId));
  const requireStable = checkBoolean(options.requireStable, "requireStable");
  const call = { ...options, what: `Listing the offsets of group "${groupId}"` };
  if (options.partitions === undefined) {
    const all = await cluster.calls.run({
      ...call,
      attempt: () => fetchAllCommitted(coordinator, requireStable, lowest),
    });
    return all
      .filter(({ offset }) => offset !== null)
      .sort(byName)
      .map(withJson);
  }
  const attempt = (pending: TopicPartition[]) =>
    fetchCommitted(coordinator, pending, requireStable, lowest).map((future) => future.compose(withJson));
  return allResults(cluster.calls.runEach({ ...call, items: checkPartitions(options.partitions), attempt }));
}

export function alterConsumerGroupOffsets(
  cluster: Cluster,
  groupId: string,
  offsets: readonly OffsetToCommit[],
  options: CallOptions,
): Promise<TopicPartition[]> {
  return commitForGroup(cluster, checkGroupId(groupId), checkOffsets(offsets), options);
}

export function commitForGroup(
  cluster: Cluster,
  groupId: string,
  offsets: ExplicitOffset[],
  options: CallOptions,
): Promise<TopicPartition[]> {
  const coordinator = new Coordinator(cluster, groupId);
  const items = checkDistinct(offsets, nameOf);
  const explain = (code: number, operation: Operation) => {
    const detail = HAS_MEMBERS.includes(code) ? "The group has members: stop them first." : undefined;
    return failFastOnUnknownTopic(brokerError(code, { ...operation, detail }));
  };
  const attempt = (pending: ExplicitOffset[], ifWanted: IfWanted) => {
    const errors = sendCommit(coordinator, NOT_A_MEMBER, pending, explain, ifWanted);
    return pending.map((offset) =>
      errors.compose((each) => {
        const error = each.get(nameOf(offset));
        if (error) throw error;
        return toTopicPartition(offset);
      }),
    );
  };
  const what = `Altering the offsets of group "${groupId}"`;
  return allResults(cluster.calls.runEach({ ...options, what, items, attempt }));
}

export function deleteConsumerGroupOffsets(
  cluster: Cluster,
  groupId: string,
  partitions: readonly TopicPartition[],
  options: CallOptions,
): Promise<TopicPartition[]> {
  const coordinator = new Coordinator(cluster, checkGroupId(groupId));
  const items = checkDistinct(checkPartitions(partitions), nameOf);
  const attempt = (pending: TopicPartition[], ifWanted: IfWanted) => {
    const topics = byTopic(pending).map(([name, each]) => ({
      name,
      partitions: each.map(({ partition }) => ({ partitionIndex: partition })),
    }));
    const answers = coordinator.send({
      api: OffsetDelete,
      body: () => ifWanted({ groupId, topics }),
      handle(response, operation) {
        throwIfError(response, operation);
        const each = response.topics.flatMap(({ name: topic, partitions }) =>
          partitions.map(({ partitionIndex: partition, errorCode }) => ({ topic, partition, errorCode })),
        );
        return { operation, answerFor: indexAnswers(each, nameOf, operation) };
      },
    });
    return pending.map((partition) =>
      answers.compose(({ operation, answerFor }) => {
        throwIfError(answerFor(nameOf(partition)), { ...operation, ...partition });
        return partition;
      }),
    );
  };
  const what = `Deleting the offsets of group "${groupId}"`;
  return allResults(cluster.calls.runEach({ ...options, what, items, attempt }));
}
