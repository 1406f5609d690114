import { brokerError } from "../cluster/broker-error.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import { withJson } from "../common/json.ts";
import { allResults } from "../common/results.ts";
import { flatten, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { DescribeGroups } from "../protocol/apis/describe-groups.ts";
import { consumerProtocol } from "../protocol/consumer-protocol.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { describeEachGroup } from "./describe-each-group.ts";
import { type GroupState, isConsumerProtocol } from "./groups.ts";
import { throwIfError } from "./response-errors.ts";

export interface ClassicMemberDescription {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly clientId: string;
  readonly host: string;
  /** Empty unless the group is one of consumers, and `memberAssignment` is in their format. */
  readonly assignment: TopicPartition[];
  /** What the member sent when it joined, and what the leader gave it, in the format of the group's protocol. */
  readonly memberMetadata: Uint8Array;
  readonly memberAssignment: Uint8Array;
}

export interface ClassicGroupDescription {
  readonly groupId: string;
  readonly state: GroupState;
  /** Such as "consumer" or "connect". */
  readonly protocol: string;
  /** What the members agreed on: for consumers, the assignor. */
  readonly protocolData: string;
  readonly isSimpleConsumerGroup: boolean;
  readonly coordinator: Node;
  readonly members: ClassicMemberDescription[];
}

export type ClassicGroup = ResponseOf<typeof DescribeGroups>["groups"][number];

export function describeClassicGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  options: CallOptions,
): Promise<ClassicGroupDescription[]> {
  return allResults(
    describeEachGroup(cluster, groupIds, options, {
      what: DescribeGroups.name,
      send: (node, groups) => cluster.network.send(node, DescribeGroups, { groups }),
      read: readClassicGroup,
    }),
  );
}

export function readClassicGroup(group: ClassicGroup, node: Node): ClassicGroupDescription {
  const { groupId, groupState, protocolType: protocol, protocolData } = group;
  const operation = { what: `${DescribeGroups.name} for group "${groupId}"`, node };
  throwIfError(group, operation);
  // Before Kafka 4.0, a broker describes a missing group as "Dead".
  if (groupState === "Dead")
    throw brokerError(errorCodes.GROUP_ID_NOT_FOUND, { ...operation, detail: "There is no such group." });
  return {
    groupId,
    state: groupState as GroupState,
    protocol,
    protocolData,
    isSimpleConsumerGroup: protocol === "",
    coordinator: { ...node },
    members: group.members.map(
      ({ memberId, groupInstanceId, clientId, clientHost, memberMetadata, memberAssignment }) =>
        withJson({
          memberId,
          groupInstanceId,
          clientId,
          host: clientHost,
          assignment: isConsumerProtocol(protocol) ? assignmentIfReadable(memberAssignment) : [],
          memberMetadata: new Uint8Array(memberMetadata),
          memberAssignment: new Uint8Array(memberAssignment),
        }),
    ),
  };
}

/** The caller gets the bytes too, which matter most when they cannot be read. */
function assignmentIfReadable(bytes: Uint8Array): TopicPartition[] {
  try {
    return readAssignment(bytes, "A member");
  } catch (error) {
    if (error instanceof KafkaError) return [];
    throw error;
  }
}

/** The broker stores whatever bytes the group's leader sent. */
export function readAssignment(bytes: Uint8Array, member: string): TopicPartition[] {
  try {
    return bytes.length === 0 ? [] : flatten(consumerProtocol.assignment.decode(bytes).assignedPartitions);
  } catch (cause) {
    if (!(cause instanceof KafkaError)) throw cause;
    throw new KafkaError(cause.code, `${member} has an assignment that cannot be read. ${messageOf(cause)}`, { cause });
  }
}
