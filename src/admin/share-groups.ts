import { checkArray, checkInt64, checkPartition, checkPartitions, checkTopic } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { Coordinator } from "../cluster/routing/coordinator.ts";
import { checkFields } from "../common/fields.ts";
import { withJson } from "../common/json.ts";
import { allResults } from "../common/results.ts";
import { byTopic, flatten, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { AlterShareGroupOffsets } from "../protocol/apis/alter-share-group-offsets.ts";
import { DeleteShareGroupOffsets } from "../protocol/apis/delete-share-group-offsets.ts";
import { DescribeShareGroupOffsets } from "../protocol/apis/describe-share-group-offsets.ts";
import { ShareGroupDescribe } from "../protocol/apis/share-group-describe.ts";
import { checkDistinct, checkGroupId } from "./arguments.ts";
import { describeEachGroup } from "./describe-each-group.ts";
import { type GroupState, NEEDS_EMPTY_GROUP } from "./groups.ts";
import { answersOf, byName, nest } from "./partitions.ts";
import { throwIfError } from "./response-errors.ts";

export interface ShareMemberDescription {
  readonly memberId: string;
  readonly clientId: string;
  readonly host: string;
  readonly rackId: string | null;
  readonly memberEpoch: number;
  readonly subscribedTopics: string[];
  /** Other members may have the same partitions. */
  readonly assignment: TopicPartition[];
}

export interface ShareGroupDescription {
  readonly groupId: string;
  readonly state: GroupState;
  readonly partitionAssignor: string;
  readonly coordinator: Node;
  readonly groupEpoch: number;
  readonly targetAssignmentEpoch: number;
  readonly members: ShareMemberDescription[];
}

export interface SharePartitionOffset extends TopicPartition {
  /** Every record before it is finished. Null until the group has begun to read the partition. */
  readonly startOffset: bigint | null;
  readonly leaderEpoch: number | null;
  /** How many records are not finished. Null if the broker does not say. */
  readonly lag: bigint | null;
}

export interface NewStartOffset extends TopicPartition {
  readonly startOffset: bigint | number;
}

export interface ListShareGroupOffsetsOptions extends CallOptions {
  /** Lists only these partitions, in this order. */
  partitions?: readonly TopicPartition[];
}

export function describeShareGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  options: CallOptions,
): RequestFuture<ShareGroupDescription>[] {
  return describeEachGroup(cluster, groupIds, options, {
    what: ShareGroupDescribe.name,
    send: (node, groupIds) => cluster.network.send(node, ShareGroupDescribe, { groupIds }),
    read: (group, node) => ({
      groupId: group.groupId,
      state: group.groupState as GroupState,
      partitionAssignor: group.assignorName,
      coordinator: { ...node },
      groupEpoch: group.groupEpoch,
      targetAssignmentEpoch: group.assignmentEpoch,
      members: group.members.map((member) => ({
        memberId: member.memberId,
        clientId: member.clientId,
        host: member.clientHost,
        rackId: member.rackId,
        memberEpoch: member.memberEpoch,
        subscribedTopics: member.subscribedTopicNames,
        assignment: flatten(member.assignment.topicPartitions.map((each) => ({ ...each, topic: each.topicName }))),
      })),
    }),
  });
}

export async function listShareGroupOffsets(
  cluster: Cluster,
  groupId: string,
  options: ListShareGroupOffsetsOptions,
): Promise<SharePartitionOffset[]> {
  const coordinator = new Coordinator(cluster, checkGroupId(groupId));
  const call = { ...options, what: `Listing the offsets of share group "${groupId}"` };
  const send = (wanted: TopicPartition[] | null) => {
    const topics = wanted && nest(wanted).map(({ topic, partitions }) => ({ topicName: topic, partitions }));
    return coordinator.send({
      api: DescribeShareGroupOffsets,
      body: { groups: [{ groupId, topics }] },
      handle({ groups }, operation) {
        const group = indexAnswers(groups, (each) => each.groupId, operation)(groupId);
        throwIfError(group, operation);
        const answers = group.topics.flatMap(({ topicName, partitions }) => answersOf(topicName, partitions));
        const answerFor = indexAnswers(answers, nameOf, operation);
        const read = ({ topic, partition }: TopicPartition): SharePartitionOffset => {
          const { startOffset, leaderEpoch, lag, ...answer } = answerFor(nameOf({ topic, partition }));
          throwIfError(answer, { ...operation, topic, partition });
          const hasStarted = startOffset >= 0n;
          return withJson({
            topic,
            partition,
            startOffset: hasStarted ? startOffset : null,
            leaderEpoch: hasStarted && leaderEpoch >= 0 ? leaderEpoch : null,
            lag: hasStarted && lag >= 0n ? lag : null,
          });
        };
        return { answers, read };
      },
    });
  };
  if (options.partitions === undefined) {
    const attempt = () => send(null).compose(({ answers, read }) => answers.sort(byName).map(read));
    return cluster.calls.run({ ...call, attempt });
  }
  const attempt = (pending: TopicPartition[]) => {
    const sent = send(pending);
    return pending.map((partition) => sent.compose(({ read }) => read(partition)));
  };
  return allResults(cluster.calls.runEach({ ...call, items: checkPartitions(options.partitions), attempt }));
}

export function alterShareGroupOffsets(
  cluster: Cluster,
  groupId: string,
  offsets: readonly NewStartOffset[],
  options: CallOptions,
): Promise<TopicPartition[]> {
  const coordinator = new Coordinator(cluster, checkGroupId(groupId));
  const items = checkArray(offsets, "{ topic, partition, startOffset }").map((given) => {
    checkFields(given, ["topic", "partition", "startOffset"], "A share group's offset", ["leaderEpoch", "lag"]);
    const partition = checkPartition(given);
    return { ...partition, startOffset: checkInt64(given.startOffset, "startOffset", partition) };
  });
  const attempt = (pending: typeof items, ifWanted: IfWanted) => {
    const topics = byTopic(pending).map(([topicName, each]) => ({
      topicName,
      partitions: each.map(({ partition, startOffset }) => ({ partitionIndex: partition, startOffset })),
    }));
    const answers = coordinator.send({
      api: AlterShareGroupOffsets,
      body: () => ifWanted({ groupId, topics }),
      handle(response, operation) {
        throwIfError(response, operation, NEEDS_EMPTY_GROUP);
        const each = response.responses.flatMap(({ topicName, partitions }) => answersOf(topicName, partitions));
        return { operation, answerFor: indexAnswers(each, nameOf, operation) };
      },
    });
    return pending.map(({ topic, partition }) =>
      answers.compose(({ operation, answerFor }) => {
        throwIfError(answerFor(nameOf({ topic, partition })), { ...operation, topic, partition });
        return { topic, partition };
      }),
    );
  };
  const what = `Altering the offsets of share group "${groupId}"`;
  return allResults(cluster.calls.runEach({ ...options, what, items: checkDistinct(items, nameOf), attempt }));
}

export function deleteShareGroupOffsets(
  cluster: Cluster,
  groupId: string,
  topics: readonly string[],
  options: CallOptions,
): Promise<{ topic: string }[]> {
  const coordinator = new Coordinator(cluster, checkGroupId(groupId));
  const items = checkDistinct(checkArray(topics, "topics' names").map(checkTopic), (topic) => `topic "${topic}"`);
  const attempt = (pending: string[], ifWanted: IfWanted) => {
    const answers = coordinator.send({
      api: DeleteShareGroupOffsets,
      body: () => ifWanted({ groupId, topics: pending.map((topicName) => ({ topicName })) }),
      handle(response, operation) {
        throwIfError(response, operation, NEEDS_EMPTY_GROUP);
        return { operation, answerFor: indexAnswers(response.responses, ({ topicName }) => topicName, operation) };
      },
    });
    return pending.map((topic) =>
      answers.compose(({ operation, answerFor }) => {
        throwIfError(answerFor(topic), { ...operation, topic });
        return { topic };
      }),
    );
  };
  const what = `Deleting the offsets of share group "${groupId}"`;
  return allResults(cluster.calls.runEach({ ...options, what, items, attempt }));
}
