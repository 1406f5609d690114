import { checkArray, checkPartition, checkPartitions } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askBrokers } from "../cluster/routing/brokers.ts";
import { checkFields } from "../common/fields.ts";
import { withJson } from "../common/json.ts";
import { allResults } from "../common/results.ts";
import { groupBy, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { AlterReplicaLogDirs } from "../protocol/apis/alter-replica-log-dirs.ts";
import { DescribeLogDirs } from "../protocol/apis/describe-log-dirs.ts";
import { errorCodes, errorName } from "../protocol/error-codes.ts";
import { checkBrokerId, checkDistinct, checkNonEmpty } from "./arguments.ts";
import { answersOf, byName, nest } from "./partitions.ts";
import { type FinalErrors, throwIfError } from "./response-errors.ts";

export interface ReplicaInfo extends TopicPartition {
  /** In bytes. */
  readonly size: bigint;
  /** How far it is behind the high watermark; or, for a future replica, behind the current one. */
  readonly offsetLag: bigint;
  /** It is a copy that will replace the replica in another of the broker's log dirs. */
  readonly isFuture: boolean;
}

export interface LogDirDescription {
  readonly path: string;
  /** "KAFKA_STORAGE_ERROR" if the directory is offline. */
  readonly error: string | null;
  /** Both are of the volume that holds the directory, and null before Kafka 3.3. */
  readonly totalBytes: bigint | null;
  readonly usableBytes: bigint | null;
  /** It takes no new replicas (KIP-1066). */
  readonly isCordoned: boolean;
  readonly replicas: ReplicaInfo[];
}

export interface BrokerLogDirs {
  readonly brokerId: number;
  readonly logDirs: LogDirDescription[];
}

export interface DescribeLogDirsOptions extends CallOptions {
  /** Lists only the replicas of these partitions. */
  partitions?: readonly TopicPartition[];
}

export interface TopicPartitionReplica extends TopicPartition {
  readonly brokerId: number;
}

export interface ReplicaLogDirInfo extends TopicPartitionReplica {
  /** Null if the broker has no such replica in a directory that is online. */
  readonly currentLogDir: string | null;
  readonly currentOffsetLag: bigint | null;
  /** Null unless the replica is being moved. */
  readonly futureLogDir: string | null;
  readonly futureOffsetLag: bigint | null;
}

export interface ReplicaMove extends TopicPartitionReplica {
  /** An absolute path, from the broker's `log.dirs`. */
  readonly logDir: string;
}

const RESULT_FIELDS = [
  "logDir",
  "currentLogDir",
  "currentOffsetLag",
  "futureLogDir",
  "futureOffsetLag",
  "size",
  "offsetLag",
  "isFuture",
];

const MOVE_ERRORS: FinalErrors = {
  REPLICA_NOT_AVAILABLE:
    "The broker has no such replica. If it gets one before it restarts, it will use this directory.",
  LOG_DIR_NOT_FOUND: "Give one of the paths that describeLogDirs lists.",
  KAFKA_STORAGE_ERROR: "The replica's directory or the new one is offline.",
};

export function describeLogDirs(
  cluster: Cluster,
  brokerIds: readonly number[],
  options: DescribeLogDirsOptions,
): Promise<BrokerLogDirs[]> {
  const items = checkArray(brokerIds, "brokers' ids").map((id) => checkBrokerId(id, "A broker's id"));
  const partitions = options.partitions === undefined ? null : checkPartitions(options.partitions);
  const send = (node: Node, ids: number[]) =>
    ids.map((brokerId) => describeAt(cluster, node, partitions).compose((logDirs) => ({ brokerId, logDirs })));
  const attempt = (pending: number[]) => askBrokers(cluster, "its log dirs", pending, (id) => id, send);
  return allResults(cluster.calls.runEach({ ...options, what: "Describing log dirs", items, attempt }));
}

export function describeReplicaLogDirs(
  cluster: Cluster,
  replicas: readonly TopicPartitionReplica[],
  options: CallOptions,
): Promise<ReplicaLogDirInfo[]> {
  const items = checkArray(replicas, "{ topic, partition, brokerId }").map((given) => checkReplica(given, []));
  const send = (node: Node, batch: TopicPartitionReplica[]) => {
    const found = describeAt(cluster, node, batch).compose((logDirs) =>
      groupBy(
        logDirs.flatMap(({ path, replicas }) => replicas.map((each) => ({ ...each, path }))),
        nameOf,
      ),
    );
    return batch.map((replica) =>
      found.compose((byPartition) => {
        const copies = byPartition.get(nameOf(replica)) ?? [];
        const current = copies.find(({ isFuture }) => !isFuture);
        const future = copies.find(({ isFuture }) => isFuture);
        return withJson({
          ...replica,
          currentLogDir: current?.path ?? null,
          currentOffsetLag: current?.offsetLag ?? null,
          futureLogDir: future?.path ?? null,
          futureOffsetLag: future?.offsetLag ?? null,
        });
      }),
    );
  };
  const attempt = (pending: TopicPartitionReplica[]) =>
    askBrokers(cluster, "its log dirs", pending, ({ brokerId }) => brokerId, send);
  return allResults(cluster.calls.runEach({ ...options, what: "Describing the log dirs of replicas", items, attempt }));
}

function describeAt(
  { network }: Cluster,
  node: Node,
  partitions: TopicPartition[] | null,
): RequestFuture<LogDirDescription[]> {
  return network
    .send(node, DescribeLogDirs, { topics: partitions && nest(partitions) })
    .compose(({ errorCode, results }) => {
      // Every broker has a directory. Before Kafka 3.2, listing none is how it refuses.
      const refusal = results.length === 0 ? errorCodes.CLUSTER_AUTHORIZATION_FAILED : errorCodes.NONE;
      throwIfError({ errorCode: errorCode || refusal }, { what: DescribeLogDirs.name, node });
      const logDirs = results.map((dir) =>
        withJson({
          path: dir.logDir,
          error: dir.errorCode === errorCodes.NONE ? null : errorName(dir.errorCode),
          totalBytes: dir.totalBytes < 0n ? null : dir.totalBytes,
          usableBytes: dir.usableBytes < 0n ? null : dir.usableBytes,
          isCordoned: dir.isCordoned,
          replicas: dir.topics
            .flatMap(({ name, partitions }) => answersOf(name, partitions))
            .map(({ topic, partition, partitionSize: size, offsetLag, isFutureKey: isFuture }) =>
              withJson({ topic, partition, size, offsetLag, isFuture }),
            )
            .sort(byName),
        }),
      );
      return logDirs.sort((a, b) => (a.path < b.path ? -1 : 1));
    });
}

export function alterReplicaLogDirs(
  cluster: Cluster,
  moves: readonly ReplicaMove[],
  options: CallOptions,
): Promise<TopicPartitionReplica[]> {
  const items = checkArray(moves, "{ topic, partition, brokerId, logDir }").map((given) => ({
    ...checkReplica(given, ["logDir"]),
    logDir: checkNonEmpty(given.logDir, "logDir"),
  }));
  checkDistinct(items, (move) => `${nameOf(move)} on broker ${move.brokerId}`);
  const send = (node: Node, batch: ReplicaMove[], ifWanted: IfWanted) => {
    const dirs = [...groupBy(batch, ({ logDir }) => logDir)].map(([path, each]) => ({
      path,
      topics: nest(each).map(({ topic, partitions }) => ({ name: topic, partitions })),
    }));
    const operation = { what: AlterReplicaLogDirs.name, node };
    const answers = cluster.network
      .send(node, AlterReplicaLogDirs, () => ifWanted({ dirs }))
      .compose(({ results }) => results.flatMap(({ topicName, partitions }) => answersOf(topicName, partitions)))
      .compose((each) => indexAnswers(each, nameOf, operation));
    return batch.map(({ topic, partition, brokerId }) =>
      answers.compose((answerFor) => {
        throwIfError(answerFor(nameOf({ topic, partition })), { ...operation, topic, partition }, MOVE_ERRORS);
        return { topic, partition, brokerId };
      }),
    );
  };
  const attempt = (pending: ReplicaMove[], ifWanted: IfWanted) =>
    askBrokers(
      cluster,
      "its log dirs",
      pending,
      ({ brokerId }) => brokerId,
      (node, batch) => send(node, batch, ifWanted),
    );
  return allResults(cluster.calls.runEach({ ...options, what: "Moving replicas between log dirs", items, attempt }));
}

function checkReplica(given: TopicPartitionReplica, others: string[]): TopicPartitionReplica {
  checkFields(given, ["topic", "partition", "brokerId", ...others], "A replica", RESULT_FIELDS);
  return { ...checkPartition(given), brokerId: checkBrokerId(given.brokerId) };
}
