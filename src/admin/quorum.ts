import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { checkFields } from "../common/fields.ts";
import { withJson } from "../common/json.ts";
import { nameOf } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { Api, ResponseOf } from "../protocol/api.ts";
import { AddRaftVoter } from "../protocol/apis/add-raft-voter.ts";
import { DescribeQuorum } from "../protocol/apis/describe-quorum.ts";
import { RemoveRaftVoter } from "../protocol/apis/remove-raft-voter.ts";
import { UnregisterBroker } from "../protocol/apis/unregister-broker.ts";
import { UnregisterController } from "../protocol/apis/unregister-controller.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { ZERO_UUID } from "../protocol/types.ts";
import { checkBrokerId, checkDistinct, checkInteger, checkNonEmpty } from "./arguments.ts";
import { askToChange } from "./metadata-change.ts";
import { answersOf } from "./partitions.ts";
import { type ErrorFields, LostResponses, throwIfError } from "./response-errors.ts";

export interface RaftVoterEndpoint {
  /** The name of one of the controller's listeners, such as "CONTROLLER". */
  readonly listener: string;
  readonly host: string;
  readonly port: number;
}

export interface QuorumReplicaState {
  readonly replicaId: number;
  /** Null for the voters of a static quorum, and before Kafka 3.9. */
  readonly replicaDirectoryId: string | null;
  /** These three are null if the leader does not know. */
  readonly logEndOffset: bigint | null;
  readonly lastFetchTimestamp: number | null;
  readonly lastCaughtUpTimestamp: number | null;
}

export interface QuorumInfo {
  readonly leaderId: number;
  readonly leaderEpoch: number;
  readonly highWatermark: bigint;
  readonly voters: QuorumReplicaState[];
  /** The brokers, and the controllers that have no vote. */
  readonly observers: QuorumReplicaState[];
  /** The voters' addresses. Empty before Kafka 3.9. */
  readonly nodes: { readonly nodeId: number; readonly endpoints: RaftVoterEndpoint[] }[];
}

export interface RaftVoterOptions extends CallOptions {
  /** The change is refused if the cluster has another id. */
  clusterId?: string;
}

type Replica = ResponseOf<typeof DescribeQuorum>["topics"][number]["partitions"][number]["observers"][number];

const METADATA_LOG = { topic: "__cluster_metadata", partition: 0 };

export function describeMetadataQuorum({ calls, network }: Cluster, options: CallOptions): RequestFuture<QuorumInfo> {
  const topics = [{ topicName: METADATA_LOG.topic, partitions: [{ partitionIndex: METADATA_LOG.partition }] }];
  const send = (node: Node) =>
    // The broker holds the request while the quorum has no leader, and lookups must not queue behind it.
    network.send(node, DescribeQuorum, { topics }, { connection: "controller" }).compose((response) => {
      const operation = { what: DescribeQuorum.name, node };
      throwIfError(response, operation);
      const answers = response.topics.flatMap(({ topicName, partitions }) => answersOf(topicName, partitions));
      const log = indexAnswers(answers, nameOf, operation)(nameOf(METADATA_LOG));
      throwIfError(log, operation);
      return withJson({
        leaderId: log.leaderId,
        leaderEpoch: log.leaderEpoch,
        highWatermark: log.highWatermark,
        voters: readReplicas(log.currentVoters),
        observers: readReplicas(log.observers),
        nodes: response.nodes
          .sort((a, b) => a.nodeId - b.nodeId)
          .map(({ nodeId, listeners }) => ({
            nodeId,
            endpoints: listeners.map(({ name, host, port }) => ({ listener: name, host, port })),
          })),
      });
    });
  return calls.run({ ...options, what: "Describing the quorum", attempt: () => send(network.leastLoadedNode()) });
}

function readReplicas(replicas: Replica[]): QuorumReplicaState[] {
  const timeOf = (ms: bigint) => (ms < 0n ? null : Number(ms));
  return replicas
    .sort((a, b) => a.replicaId - b.replicaId)
    .map((replica) =>
      withJson({
        replicaId: replica.replicaId,
        replicaDirectoryId: replica.replicaDirectoryId === ZERO_UUID ? null : replica.replicaDirectoryId,
        logEndOffset: replica.logEndOffset < 0n ? null : replica.logEndOffset,
        lastFetchTimestamp: timeOf(replica.lastFetchTimestamp),
        lastCaughtUpTimestamp: timeOf(replica.lastCaughtUpTimestamp),
      }),
    );
}

export function addRaftVoter(
  cluster: Cluster,
  voterId: number,
  voterDirectoryId: string,
  endpoints: readonly RaftVoterEndpoint[],
  options: RaftVoterOptions,
): RequestFuture<void> {
  const voter = checkVoter(voterId, voterDirectoryId, options);
  const listeners = checkArray(endpoints, "{ listener, host, port }").map(checkEndpoint);
  if (listeners.length === 0) throw invalidArgument("A voter needs at least one endpoint.");
  checkDistinct(listeners, ({ name }) => `listener "${name}"`);
  const body = { ...voter, listeners, timeoutMs: cluster.context.settings["request.timeout.ms"] };
  const call = { ...options, what: `Adding voter ${voterId}` };
  return changeMembership(cluster, call, AddRaftVoter, body, errorCodes.DUPLICATE_VOTER);
}

export function removeRaftVoter(
  cluster: Cluster,
  voterId: number,
  voterDirectoryId: string,
  options: RaftVoterOptions,
): RequestFuture<void> {
  const body = checkVoter(voterId, voterDirectoryId, options);
  const call = { ...options, what: `Removing voter ${voterId}` };
  return changeMembership(cluster, call, RemoveRaftVoter, body, errorCodes.VOTER_NOT_FOUND);
}

export function unregisterBroker(cluster: Cluster, brokerId: number, options: CallOptions): RequestFuture<void> {
  const body = { brokerId: checkBrokerId(brokerId) };
  const call = { ...options, what: `Unregistering broker ${brokerId}` };
  return changeMembership(cluster, call, UnregisterBroker, body, errorCodes.BROKER_ID_NOT_REGISTERED);
}

export function unregisterController(
  cluster: Cluster,
  controllerId: number,
  options: CallOptions,
): RequestFuture<void> {
  const body = { controllerId: checkBrokerId(controllerId, "controllerId") };
  const call = { ...options, what: `Unregistering controller ${controllerId}` };
  return changeMembership(cluster, call, UnregisterController, body, errorCodes.CONTROLLER_ID_NOT_REGISTERED);
}

/** `alreadyDone` is the error that a retry gets if the first attempt made the change, and its response was lost. */
function changeMembership<Request>(
  cluster: Cluster,
  call: CallOptions & { what: string },
  api: Api<unknown, Request, ErrorFields>,
  body: Request,
  alreadyDone: number,
): RequestFuture<void> {
  const lost = new LostResponses();
  const attempt = (ifWanted: IfWanted) =>
    lost.watchOne(
      (sending) => askToChange(cluster, api, () => sending(ifWanted(body))),
      ({ response, operation }, wasLost) => {
        if (!wasLost || response.errorCode !== alreadyDone) throwIfError(response, operation);
      },
    );
  return cluster.calls.run({ ...call, attempt });
}

function checkVoter(voterId: number, voterDirectoryId: string, { clusterId }: RaftVoterOptions) {
  checkBrokerId(voterId, "voterId");
  if (typeof voterDirectoryId !== "string" || !/^[\w-]{22}$/.test(voterDirectoryId)) {
    throw invalidArgument(
      "voterDirectoryId must be the 22 characters of a replicaDirectoryId, as describeMetadataQuorum gives it.",
    );
  }
  return {
    voterId,
    voterDirectoryId,
    clusterId: clusterId === undefined ? null : checkNonEmpty(clusterId, "clusterId"),
  };
}

function checkEndpoint(given: RaftVoterEndpoint) {
  checkFields(given, ["listener", "host", "port"], "An endpoint");
  return {
    // Kafka keeps listeners' names in upper case.
    name: checkNonEmpty(given.listener, "listener").toUpperCase(),
    host: checkNonEmpty(given.host, "host"),
    port: checkInteger(given.port, "port", 1, 0xffff),
  };
}
