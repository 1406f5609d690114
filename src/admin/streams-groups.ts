import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { withJson } from "../common/json.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { StreamsGroupDescribe } from "../protocol/apis/streams-group-describe.ts";
import { checkBoolean } from "./arguments.ts";
import { describeEachGroup } from "./describe-each-group.ts";
import { Enumeration } from "./enumeration.ts";
import type { StreamsGroupState } from "./groups.ts";

export interface StreamsTasks {
  readonly subtopologyId: string;
  readonly partitions: number[];
}

export interface StreamsAssignment {
  readonly activeTasks: StreamsTasks[];
  readonly standbyTasks: StreamsTasks[];
  readonly warmupTasks: StreamsTasks[];
}

export interface StreamsTaskOffset {
  readonly subtopologyId: string;
  readonly partition: number;
  readonly offset: bigint;
}

export interface StreamsMemberDescription {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly clientId: string;
  readonly host: string;
  readonly rackId: string | null;
  readonly memberEpoch: number;
  readonly topologyEpoch: number;
  readonly processId: string;
  /** Where it serves interactive queries. */
  readonly userEndpoint: { readonly host: string; readonly port: number } | null;
  readonly clientTags: Record<string, string>;
  /** How far each task has restored its changelogs, and where those end. */
  readonly taskOffsets: StreamsTaskOffset[];
  readonly taskEndOffsets: StreamsTaskOffset[];
  readonly assignment: StreamsAssignment;
  readonly targetAssignment: StreamsAssignment;
  readonly isClassic: boolean;
}

/** A topic that the broker creates for the application. */
export interface StreamsInternalTopic {
  readonly name: string;
  /** Both counts are null where they are left to the broker. */
  readonly partitions: number | null;
  readonly replicationFactor: number | null;
  readonly configs: Record<string, string>;
}

export interface StreamsSubtopology {
  readonly subtopologyId: string;
  readonly sourceTopics: string[];
  readonly repartitionSinkTopics: string[];
  readonly repartitionSourceTopics: StreamsInternalTopic[];
  readonly stateChangelogTopics: StreamsInternalTopic[];
}

export interface StreamsTopologyNode {
  readonly name: string;
  readonly type: "source" | "processor" | "sink" | "unknown";
  readonly sourceTopics: string[];
  readonly sinkTopic: string | null;
  readonly stores: string[];
  readonly successors: string[];
}

export interface StreamsTopologyDescription {
  readonly subtopologies: { readonly subtopologyId: string; readonly nodes: StreamsTopologyNode[] }[];
  readonly globalStores: { readonly source: StreamsTopologyNode; readonly processor: StreamsTopologyNode }[];
}

export interface StreamsGroupDescription {
  readonly groupId: string;
  readonly state: StreamsGroupState;
  /** Null if the broker does not say. */
  readonly assignor: string | null;
  readonly coordinator: Node;
  readonly groupEpoch: number;
  readonly targetAssignmentEpoch: number;
  /** Null, and `subtopologies` empty, until a member has sent a topology. */
  readonly topologyEpoch: number | null;
  readonly subtopologies: StreamsSubtopology[];
  /** Null unless `topologyDescriptionStatus` is "available". */
  readonly topologyDescription: StreamsTopologyDescription | null;
  readonly topologyDescriptionStatus: keyof typeof STATUS_CODES | "unknown";
  readonly members: StreamsMemberDescription[];
}

export interface DescribeStreamsGroupsOptions extends CallOptions {
  /** Asks for the topology's nodes, which a broker keeps only if it has a plug-in for that. Needs Kafka 4.4. */
  includeTopologyDescription?: boolean;
}

type Group = ResponseOf<typeof StreamsGroupDescribe>["groups"][number];
type Subtopology = NonNullable<NonNullable<Group["topology"]>["subtopologies"]>[number];
type TopologyNode = NonNullable<Group["topologyDescription"]>["globalStores"][number]["source"];

const STATUS_CODES = { "not-requested": 0, "not-stored": 1, error: 2, available: 3 };
const STATUSES = new Enumeration("A status", STATUS_CODES);
const NODE_TYPES = new Enumeration("A node's type", { source: 1, processor: 2, sink: 3 });

export function describeStreamsGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  options: DescribeStreamsGroupsOptions,
): RequestFuture<StreamsGroupDescription>[] {
  const includeTopologyDescription = checkBoolean(options.includeTopologyDescription, "includeTopologyDescription");
  return describeEachGroup(cluster, groupIds, options, {
    what: StreamsGroupDescribe.name,
    send: (node, groupIds) =>
      cluster.network.send(node, StreamsGroupDescribe, { groupIds, includeTopologyDescription }),
    read: readGroup,
  });
}

function readGroup({ topology, topologyDescription, ...group }: Group, node: Node): StreamsGroupDescription {
  return {
    groupId: group.groupId,
    state: group.groupState as StreamsGroupState,
    assignor: group.assignorName,
    coordinator: { ...node },
    groupEpoch: group.groupEpoch,
    targetAssignmentEpoch: group.assignmentEpoch,
    topologyEpoch: topology?.epoch ?? null,
    subtopologies: (topology?.subtopologies ?? []).map((each) => ({
      ...each,
      repartitionSourceTopics: each.repartitionSourceTopics.map(readTopic),
      stateChangelogTopics: each.stateChangelogTopics.map(readTopic),
    })),
    topologyDescription: topologyDescription && {
      subtopologies: topologyDescription.subtopologies.map((each) => ({ ...each, nodes: each.nodes.map(readNode) })),
      globalStores: topologyDescription.globalStores.map(({ source, processor }) => ({
        source: readNode(source),
        processor: readNode(processor),
      })),
    },
    topologyDescriptionStatus: STATUSES.nameOf(group.topologyDescriptionStatus),
    members: group.members.map(({ instanceId, clientHost, ...member }) => ({
      ...member,
      groupInstanceId: instanceId,
      host: clientHost,
      clientTags: toRecord(member.clientTags),
      taskOffsets: member.taskOffsets.map(withJson),
      taskEndOffsets: member.taskEndOffsets.map(withJson),
    })),
  };
}

function readTopic(topic: Subtopology["stateChangelogTopics"][number]): StreamsInternalTopic {
  return {
    name: topic.name,
    partitions: topic.partitions > 0 ? topic.partitions : null,
    replicationFactor: topic.replicationFactor > 0 ? topic.replicationFactor : null,
    configs: toRecord(topic.topicConfigs),
  };
}

function readNode({ nodeType, ...node }: TopologyNode): StreamsTopologyNode {
  return { ...node, type: NODE_TYPES.nameOf(nodeType) };
}

function toRecord(pairs: { key: string; value: string }[]): Record<string, string> {
  return Object.fromEntries(pairs.map(({ key, value }) => [key, value]));
}
