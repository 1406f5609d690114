import { checkArray, checkPartitions, checkPartitionWith, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askController } from "../cluster/routing/controller.ts";
import { byTopic, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import { AlterPartitionReassignments } from "../protocol/apis/alter-partition-reassignments.ts";
import { ListPartitionReassignments } from "../protocol/apis/list-partition-reassignments.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkBoolean, checkBrokerId, checkDistinct } from "./arguments.ts";
import { changeMetadata } from "./metadata-change.ts";
import { answersOf, nest, showsPartitions } from "./partitions.ts";
import { LostResponses, throwIfError } from "./response-errors.ts";

export interface PartitionReassignment extends TopicPartition {
  /** Includes `addingReplicas` and `removingReplicas`. */
  readonly replicas: number[];
  readonly addingReplicas: number[];
  readonly removingReplicas: number[];
}

export interface ListReassignmentsOptions extends CallOptions {
  /** Lists only these partitions. */
  partitions?: readonly TopicPartition[];
}

export interface NewPartitionReassignment extends TopicPartition {
  /** The brokers' ids, the preferred leader first. Null cancels the move that is going on. */
  readonly replicas: readonly number[] | null;
}

export interface AlterReassignmentsOptions extends CallOptions {
  /** False refuses a change in the number of replicas, and needs Kafka 4.1. @default true */
  allowReplicationFactorChange?: boolean;
}

export function listPartitionReassignments(
  cluster: Cluster,
  options: ListReassignmentsOptions,
): RequestFuture<PartitionReassignment[]> {
  const partitions = options.partitions === undefined ? null : checkPartitions(options.partitions);
  return cluster.calls.run({ ...options, what: "Listing reassignments", attempt: () => list(cluster, partitions) });
}

function list(cluster: Cluster, wanted: TopicPartition[] | null): RequestFuture<PartitionReassignment[]> {
  const topics = wanted && nest(wanted).map(({ topic, partitions }) => ({ name: topic, partitionIndexes: partitions }));
  const timeoutMs = cluster.context.settings["request.timeout.ms"];
  return cluster.metadata
    .load([])
    .compose(() => askController(cluster, ListPartitionReassignments, { topics, timeoutMs }))
    .compose(({ response, operation }) => {
      throwIfError(response, operation);
      return response.topics.flatMap(({ name: topic, partitions }) =>
        partitions.map(({ partitionIndex: partition, replicas, addingReplicas, removingReplicas }) => ({
          topic,
          partition,
          replicas,
          addingReplicas,
          removingReplicas,
        })),
      );
    });
}

export function alterPartitionReassignments(
  cluster: Cluster,
  reassignments: readonly NewPartitionReassignment[],
  options: AlterReassignmentsOptions,
): Promise<TopicPartition[]> {
  const allowReplicationFactorChange = checkBoolean(
    options.allowReplicationFactorChange ?? true,
    "allowReplicationFactorChange",
  );
  const items = checkDistinct(
    checkArray(reassignments, "{ topic, partition, replicas }").map(checkReassignment),
    nameOf,
  );
  const timeoutMs = cluster.context.settings["request.timeout.ms"];
  const lost = new LostResponses();
  const attempt = (pending: NewPartitionReassignment[], ifWanted: IfWanted) => {
    const topics = byTopic(pending).map(([name, each]) => ({
      name,
      partitions: each.map(({ partition, replicas }) => ({
        partitionIndex: partition,
        replicas: replicas && [...replicas],
      })),
    }));
    const body = () => {
      lost.sending(pending.map(nameOf));
      return ifWanted({ topics, timeoutMs, allowReplicationFactorChange });
    };
    const answers = cluster.metadata
      .load([])
      .compose(() => askController(cluster, AlterPartitionReassignments, body))
      .compose(({ response, operation }) => {
        throwIfError(response, operation);
        const each = response.responses.flatMap(({ name, partitions }) => answersOf(name, partitions));
        return { operation, answerFor: indexAnswers(each, nameOf, operation) };
      });
    return pending.map(({ topic, partition }) => {
      const name = nameOf({ topic, partition });
      const outcome = answers.compose(({ operation, answerFor }) => {
        const answer = answerFor(name);
        const wasCancelled = answer.errorCode === errorCodes.NO_REASSIGNMENT_IN_PROGRESS && lost.has(name);
        if (!wasCancelled) throwIfError(answer, { ...operation, topic, partition });
        return { topic, partition };
      });
      return lost.watch(name, outcome);
    });
  };
  return changeMetadata(cluster, {
    ...options,
    what: "Reassigning partitions",
    items,
    attempt,
    isVisibleOn: (broker, applied) =>
      showsMoves(
        cluster,
        broker,
        applied.flatMap(({ item }) => (item.replicas ? [item] : [])),
      ),
  });
}

/**
 * During a move, a partition lists the new replicas and then those that it will lose. So does one that has yet to drop
 * its last replicas, and only the controller can tell the two apart.
 */
function showsMoves(cluster: Cluster, broker: Node, moves: NewPartitionReassignment[]): RequestFuture<boolean> {
  if (moves.length === 0) return RequestFuture.success(true);
  return list(cluster, moves).compose((running) => {
    const moving = new Set(running.map(nameOf));
    return showsPartitions(cluster, broker, moves, (move, { replicaNodes }) => {
      const shown = moving.has(nameOf(move)) ? replicaNodes.slice(0, move.replicas?.length) : replicaNodes;
      return shown.join() === move.replicas?.join();
    });
  });
}

function checkReassignment(given: NewPartitionReassignment): NewPartitionReassignment {
  const partition = checkPartitionWith(given, ["replicas"], "A reassignment");
  if (given.replicas === null) return { ...partition, replicas: null };
  const what = `the replicas of ${nameOf(partition)}`;
  if (!Array.isArray(given.replicas) || given.replicas.length === 0)
    throw invalidArgument(`Give ${what} as an array of at least one broker's id, or as null to cancel its move.`);
  const replicas = given.replicas.map((id) => checkBrokerId(id, `Each of ${what}`));
  return { ...partition, replicas: checkDistinct(replicas, (id) => `broker ${id} among ${what}`) };
}
