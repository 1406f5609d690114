import { nameOf } from "../../common/topic-partition.ts";
import type { PartitionReassignment, TopicPartitionReplica } from "../../index.ts";
import { checkVersion, type JsonValue } from "../json-file.ts";
import { type Placement, partitionsIn } from "../partitions.ts";

const ANY_LOG_DIR = "any";

export interface LogDirMove extends TopicPartitionReplica {
  readonly logDir: string;
}

export interface Plan {
  /** Sorted. */
  readonly placements: Placement[];
  /** The replicas that have a directory named, sorted by broker. */
  readonly moves: LogDirMove[];
}

export const replicaName = (replica: TopicPartitionReplica) => `${nameOf(replica)}-${replica.brokerId}`;

/** While a partition moves, it lists its old and its new replicas. This leaves the old ones. */
export function beforeMoves(placements: readonly Placement[], running: readonly PartitionReassignment[]): Placement[] {
  const adding = new Map(running.map((each) => [nameOf(each), each.addingReplicas]));
  return placements.map(({ topic, partition, replicas }) => {
    const added = adding.get(nameOf({ topic, partition })) ?? [];
    return { topic, partition, replicas: replicas.filter((id) => !added.includes(id)) };
  });
}

export function readPlan(file: JsonValue): Plan {
  checkVersion(file);
  if (!file.optional("partitions") && file.optional("proposed"))
    throw file.invalid('is the output of --generate. The plan is its "proposed": take it out with jq .proposed.');
  const entries = partitionsIn(file, (entry) => {
    const list = entry.field("replicas");
    const replicas = list.items().map((id) => id.int32());
    if (replicas.length === 0) throw list.invalid("is empty.");
    if (new Set(replicas).size < replicas.length) throw list.invalid("names a broker twice.");
    const dirs = entry.optional("log_dirs");
    const logDirs = dirs?.items().map((dir) => dir.text());
    if (dirs && logDirs?.length !== replicas.length) throw dirs.invalid('needs a path or "any" for each replica.');
    return { replicas, logDirs };
  });
  const moves = entries.flatMap(({ topic, partition, replicas, logDirs }) =>
    replicas.map((brokerId, at) => ({ topic, partition, brokerId, logDir: logDirs?.[at] ?? ANY_LOG_DIR })),
  );
  return {
    placements: entries.map(({ logDirs, ...placement }) => placement),
    moves: moves.filter(({ logDir }) => logDir !== ANY_LOG_DIR).sort((a, b) => a.brokerId - b.brokerId),
  };
}

/** What `readPlan` reads. */
export function planJson({ placements, moves }: Plan): object {
  const dirs = new Map(moves.map((move) => [replicaName(move), move.logDir]));
  const partitions = placements.map(({ topic, partition, replicas }) => ({
    topic,
    partition,
    replicas,
    log_dirs: replicas.map((brokerId) => dirs.get(replicaName({ topic, partition, brokerId })) ?? ANY_LOG_DIR),
  }));
  return { version: 1, partitions };
}

export function readTopics(file: JsonValue): string[] {
  checkVersion(file);
  const list = file.field("topics");
  if (list.items().length === 0) throw list.invalid("is empty.");
  return list.items().map((entry) => entry.field("topic").text());
}
