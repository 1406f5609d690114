import { checkArray, checkInt64, checkPartitionWith } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { OFFSET_SPECS, listOffsets as sendListOffsets } from "../cluster/list-offsets.ts";
import { askLeaders } from "../cluster/routing/leaders.ts";
import { withJson } from "../common/json.ts";
import { byTopic, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import { DeleteRecords } from "../protocol/apis/delete-records.ts";
import { checkDistinct, checkOneOf } from "./arguments.ts";
import { answersOf, callLeaders } from "./partitions.ts";

export interface OffsetSpec extends TopicPartition {
  /** A named position such as `"latest"`; or milliseconds since 1970, for the first record at or after that time. */
  readonly timestamp: number | bigint | keyof typeof OFFSET_SPECS;
}

export interface ListOffsetsOptions extends CallOptions {
  /** With `"read_committed"`, the log ends where the first open transaction begins. @default "read_uncommitted" */
  isolationLevel?: "read_uncommitted" | "read_committed";
}

export interface OffsetListing extends TopicPartition {
  /** Null if there is no such record. */
  readonly offset: bigint | null;
  /** The record's timestamp, if the lookup was by timestamp. */
  readonly timestamp: number | null;
  readonly leaderEpoch: number | null;
}

export interface RecordsToDelete extends TopicPartition {
  /** The first offset to keep, or `"latest"` to keep none. */
  readonly beforeOffset: bigint | number | "latest";
}

export interface DeletedRecords extends TopicPartition {
  /** Where the log now starts. */
  readonly lowWatermark: bigint;
}

const SPEC_NAMES = Object.keys(OFFSET_SPECS) as (keyof typeof OFFSET_SPECS)[];
const HIGH_WATERMARK = -1n;

export function listOffsets(
  cluster: Cluster,
  specs: readonly OffsetSpec[],
  options: ListOffsetsOptions,
): Promise<OffsetListing[]> {
  const { isolationLevel = "read_uncommitted" } = options;
  const level = checkOneOf(isolationLevel, "isolationLevel", ["read_uncommitted", "read_committed"]);
  const queries = checkArray(specs, "{ topic, partition, timestamp }").map((spec) => {
    const partition = checkPartitionWith(spec, ["timestamp"], "An offset to look up");
    const timestamp =
      typeof spec.timestamp === "string"
        ? OFFSET_SPECS[checkOneOf(spec.timestamp, "A timestamp that is no number", SPEC_NAMES)].timestamp
        : checkInt64(spec.timestamp, "timestamp", partition);
    return { ...partition, timestamp };
  });
  return callLeaders(cluster, "Listing offsets", queries, options, (pending) =>
    sendListOffsets(cluster, pending, level === "read_committed").map((future) =>
      future.compose(({ topic, partition, offset, timestamp, leaderEpoch }) =>
        withJson({
          topic,
          partition,
          offset: offset < 0n ? null : offset,
          timestamp: timestamp < 0n ? null : Number(timestamp),
          leaderEpoch: leaderEpoch < 0 ? null : leaderEpoch,
        }),
      ),
    ),
  );
}

export function deleteRecords(
  cluster: Cluster,
  records: readonly RecordsToDelete[],
  options: CallOptions,
): Promise<DeletedRecords[]> {
  const { context, metadata, network } = cluster;
  const items = checkArray(records, "{ topic, partition, beforeOffset }").map((given) => {
    const partition = checkPartitionWith(given, ["beforeOffset"], "A range of records to delete");
    const { beforeOffset } = given;
    const offset = beforeOffset === "latest" ? HIGH_WATERMARK : checkInt64(beforeOffset, "beforeOffset", partition);
    return { ...partition, offset };
  });
  const send = (leader: Node, batch: typeof items, ifWanted: IfWanted) => {
    const topics = byTopic(batch).map(([name, each]) => ({
      name,
      partitions: each.map(({ partition, offset }) => ({ partitionIndex: partition, offset })),
    }));
    const body = { topics, timeoutMs: context.settings["request.timeout.ms"] };
    // The response waits for the replicas. A separate connection keeps lookups from queueing behind it.
    return network
      .send(leader, DeleteRecords, () => ifWanted(body), { connection: "delete records" })
      .compose((response) => response.topics.flatMap(({ name, partitions }) => answersOf(name, partitions)));
  };
  return callLeaders(cluster, "Deleting records", checkDistinct(items, nameOf), options, (pending, ifWanted) =>
    askLeaders(metadata, DeleteRecords.name, pending, (leader, batch) => send(leader, batch, ifWanted)).map((future) =>
      future.compose(({ topic, partition, lowWatermark }) => withJson({ topic, partition, lowWatermark })),
    ),
  );
}
