import { checkArray } from "../cluster/arguments.ts";
import { brokerError, type Operation } from "../cluster/broker-error.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { eachOf, indexAnswers, perBroker } from "../cluster/each.ts";
import { askCoordinators } from "../cluster/routing/find-coordinators.ts";
import { hasCode, type KafkaError } from "../common/errors.ts";
import { allResults } from "../common/results.ts";
import { flatten, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { ConsumerGroupDescribe } from "../protocol/apis/consumer-group-describe.ts";
import { DescribeGroups } from "../protocol/apis/describe-groups.ts";
import { ListGroups } from "../protocol/apis/list-groups.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkGroupId } from "./arguments.ts";
import { type ClassicGroup, readAssignment, readClassicGroup } from "./classic-groups.ts";
import { type GroupState, type GroupType, isConsumerProtocol } from "./groups.ts";
import { throwIfError } from "./response-errors.ts";

export interface MemberDescription {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly clientId: string;
  /** As the coordinator saw it, such as "/10.0.0.7". */
  readonly host: string;
  /** The member's own `group.protocol`: a migrating group has both types. Null if the broker does not say. */
  readonly type: GroupType | null;
  readonly assignment: TopicPartition[];
  /** The assignment once the group is stable. This and `memberEpoch` are null in a classic group. */
  readonly targetAssignment: TopicPartition[] | null;
  readonly memberEpoch: number | null;
}

export interface ConsumerGroupDescription {
  readonly groupId: string;
  readonly type: GroupType;
  readonly state: GroupState;
  /** The group has committed offsets, but has never had members. */
  readonly isSimpleConsumerGroup: boolean;
  /** Empty while a classic group has not chosen an assignor. */
  readonly partitionAssignor: string;
  readonly coordinator: { readonly id: number; readonly host: string; readonly port: number };
  /** Both epochs are null in a classic group. */
  readonly groupEpoch: number | null;
  readonly targetAssignmentEpoch: number | null;
  readonly members: MemberDescription[];
}

type ConsumerGroup = ResponseOf<typeof ConsumerGroupDescribe>["groups"][number];

/** ConsumerGroupDescribe's errors for a classic group, and for any group if KIP-848 is turned off. */
const MAY_BE_CLASSIC: number[] = [errorCodes.GROUP_ID_NOT_FOUND, errorCodes.UNSUPPORTED_VERSION];
const MEMBER_TYPES: GroupType[] = ["classic", "consumer"];

const NOT_OF_CONSUMERS = "not a consumer group.";

/** Whether a GROUP_ID_NOT_FOUND is about a group that exists, such as a share group or that of Connect's workers. */
export function isOtherKindOfGroup({ code, message }: KafkaError): boolean {
  return code === "GROUP_ID_NOT_FOUND" && message.includes(`group, and ${NOT_OF_CONSUMERS}`);
}

function otherKindOfGroup(kind: string, operation: Operation): KafkaError {
  const detail = `It is a "${kind}" group, and ${NOT_OF_CONSUMERS}`;
  return brokerError(errorCodes.GROUP_ID_NOT_FOUND, { ...operation, detail });
}

export function describeConsumerGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  options: CallOptions,
): Promise<ConsumerGroupDescription[]> {
  const items = checkArray(groupIds, "group ids").map(checkGroupId);
  const attempt = (pending: string[]) => askCoordinators(cluster, pending, (node, batch) => send(cluster, node, batch));
  return allResults(cluster.calls.runEach({ ...options, what: "Describing groups", items, attempt }));
}

/** A group's protocol is not known in advance, so try ConsumerGroupDescribe first and then DescribeGroups. */
function send(cluster: Cluster, node: Node, groupIds: string[]): RequestFuture<ConsumerGroupDescription>[] {
  const found = cluster.network.send(node, ConsumerGroupDescribe, { groupIds: [...new Set(groupIds)] }).compose(
    ({ groups }) => groups.filter(({ errorCode }) => !MAY_BE_CLASSIC.includes(errorCode)),
    (error) => {
      if (hasCode(error, "UNSUPPORTED_VERSION")) return [];
      throw error;
    },
  );
  const sent = found.compose((groups) => {
    const byId = new Map(groups.map((group) => [group.groupId, group]));
    return perBroker(
      groupIds,
      (groupId) => byId.has(groupId),
      (isFound, batch) =>
        isFound
          ? batch.map((groupId) => found.compose(() => readConsumerGroup(byId.get(groupId) as ConsumerGroup, node)))
          : describeClassicConsumers(cluster, node, batch),
    );
  });
  return eachOf(groupIds, sent);
}

function describeClassicConsumers(
  { network }: Cluster,
  node: Node,
  groupIds: string[],
): RequestFuture<ConsumerGroupDescription>[] {
  const answers = network
    .send(node, DescribeGroups, { groups: [...new Set(groupIds)] })
    .compose(({ groups }) => indexAnswers(groups, ({ groupId }) => groupId, { what: DescribeGroups.name, node }));
  let listing: RequestFuture<ResponseOf<typeof ListGroups>> | undefined;
  return groupIds.map((groupId) =>
    answers.compose((answerFor) => {
      const group = answerFor(groupId);
      // For a share or streams group, the broker says only that it "is not a classic group".
      if (!group.errorMessage?.includes("is not a classic group")) return readClassicConsumers(group, node);
      listing ??= network.send(node, ListGroups, {});
      return listing.compose(({ groups }): never => {
        const kind = groups.find((each) => each.groupId === groupId)?.groupType.toLowerCase() ?? "non-classic";
        const operation = { what: `${DescribeGroups.name} for group "${groupId}"`, node };
        // It became a KIP-848 group between our two requests. This error makes the call start over.
        if (kind === "consumer") throw brokerError(errorCodes.COORDINATOR_LOAD_IN_PROGRESS, operation);
        throw otherKindOfGroup(kind, operation);
      });
    }),
  );
}

function readConsumerGroup(group: ConsumerGroup, node: Node): ConsumerGroupDescription {
  const { groupId } = group;
  throwIfError(group, { what: `${ConsumerGroupDescribe.name} for group "${groupId}"`, node });
  const read = ({ topicPartitions }: ConsumerGroup["members"][number]["assignment"]) =>
    flatten(topicPartitions.map(({ topicName: topic, partitions }) => ({ topic, partitions })));
  return {
    groupId,
    type: "consumer",
    state: group.groupState as GroupState,
    isSimpleConsumerGroup: false,
    partitionAssignor: group.assignorName,
    coordinator: { ...node },
    groupEpoch: group.groupEpoch,
    targetAssignmentEpoch: group.assignmentEpoch,
    members: group.members.map((member) => ({
      memberId: member.memberId,
      groupInstanceId: member.instanceId,
      clientId: member.clientId,
      host: member.clientHost,
      type: MEMBER_TYPES[member.memberType] ?? null,
      assignment: read(member.assignment),
      targetAssignment: read(member.targetAssignment),
      memberEpoch: member.memberEpoch,
    })),
  };
}

function readClassicConsumers(group: ClassicGroup, node: Node): ConsumerGroupDescription {
  const { groupId, state, isSimpleConsumerGroup, coordinator, protocol, protocolData, members } = readClassicGroup(
    group,
    node,
  );
  if (!isConsumerProtocol(protocol))
    throw otherKindOfGroup(protocol, { what: `${DescribeGroups.name} for group "${groupId}"`, node });
  return {
    groupId,
    type: "classic",
    state,
    isSimpleConsumerGroup,
    partitionAssignor: protocolData,
    coordinator,
    groupEpoch: null,
    targetAssignmentEpoch: null,
    members: members.map(({ memberId, groupInstanceId, clientId, host, memberAssignment }) => ({
      memberId,
      groupInstanceId,
      clientId,
      host,
      type: "classic",
      assignment: readAssignment(memberAssignment, `Member "${memberId}" of group "${groupId}"`),
      targetAssignment: null,
      memberEpoch: null,
    })),
  };
}
