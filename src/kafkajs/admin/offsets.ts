import { commitForGroup, listConsumerGroupOffsets } from "../../admin/group-offsets.ts";
import { deleteRecords, listOffsets, type OffsetSpec } from "../../admin/records.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { hasCode } from "../../common/errors.ts";
import { byTopic, type TopicPartition } from "../../common/topic-partition.ts";
import { KafkaJSBrokerNotFound, KafkaJSDeleteTopicRecordsError, KafkaJSNonRetriableError } from "../errors.ts";
import { refusedItems } from "../translate-error.ts";
import { checkGroupId, checkTopicName, demand, isString } from "./checks.ts";
import { describeGroups } from "./groups.ts";
import type { Session } from "./session.ts";
import { loadTopics } from "./topics.ts";
import type { Admin, SeekEntry } from "./types.ts";

type Operations =
  | "fetchTopicOffsets"
  | "fetchTopicOffsetsByTimestamp"
  | "deleteTopicRecords"
  | "fetchOffsets"
  | "setOffsets"
  | "resetOffsets";

interface Offset extends TopicPartition {
  readonly offset: bigint;
}

/** kafkajs writes these for the end and the start of a partition, as offsets and as timestamps. */
const LATEST = -1n;
const EARLIEST = -2n;

export function offsetOperations({ call, logger }: Session): Pick<Admin, Operations> {
  return {
    async fetchTopicOffsets(topic) {
      checkTopicName(topic);
      return await call(async (cluster) => {
        const partitions = await partitionsOf(cluster, [topic]);
        // In this order, `low` is never above `high`.
        const lows = await offsetsAt(cluster, partitions, "earliest");
        const highs = await offsetsAt(cluster, partitions, "latest");
        return partitions.map(({ partition }, at) => {
          const high = String(highs[at]);
          return { partition, offset: high, high, low: String(lows[at]) };
        });
      });
    },

    async fetchTopicOffsetsByTimestamp(topic, timestamp) {
      checkTopicName(topic);
      const time = Math.trunc(Number(timestamp ?? LATEST));
      return await call(async (cluster) => {
        const partitions = await partitionsOf(cluster, [topic]);
        // The end comes first, so that a record written between the two lookups is not skipped.
        const highs = await offsetsAt(cluster, partitions, "latest");
        const found = await offsetsAt(cluster, partitions, time === -1 ? "latest" : time === -2 ? "earliest" : time);
        return partitions.map(({ partition }, at) => ({ partition, offset: String(found[at] ?? highs[at]) }));
      });
    },

    async deleteTopicRecords({ topic, partitions: entries }) {
      demand(topic && isString(topic), `Invalid topic "${topic}"`);
      const wanted = offsetsOf(topic, entries);
      await call(async (cluster) => {
        const count = (await partitionsOf(cluster, [topic])).length;
        const missing = entries.filter(({ partition }) => !(partition >= 0 && partition < count));
        if (missing.length > 0) {
          const error = new KafkaJSBrokerNotFound("Could not find the leader for the partition", { retriable: false });
          throw new KafkaJSDeleteTopicRecordsError({ topic, partitions: missing.map((each) => ({ ...each, error })) });
        }
        const records = wanted.map(({ offset, ...partition }) => ({
          ...partition,
          beforeOffset: offset === LATEST ? ("latest" as const) : offset,
        }));
        const deleted = await deleteRecords(cluster, records, {}).catch((error) => {
          const partitions = refusedItems(error, entries).map(({ item, error }) => ({ ...item, error }));
          const cause = new KafkaJSDeleteTopicRecordsError({ topic, partitions });
          throw new KafkaJSNonRetriableError(cause, { cause });
        });
        wanted.forEach(({ partition, offset }, at) => {
          if (offset === LATEST || offset >= (deleted[at]?.lowWatermark ?? 0n)) return;
          logger.warn(
            "The requested offset is before the earliest offset maintained on the partition - no records will be deleted from this partition",
            { topic, partition, offset: String(offset) },
          );
        });
      });
    },

    async fetchOffsets({ groupId, topics, resolveOffsets }) {
      checkGroupId(groupId);
      demand(!topics || Array.isArray(topics), "Expected topics array to be set");
      const offsets = await call(async (cluster) => {
        const partitions = topics?.length ? await partitionsOf(cluster, topics) : undefined;
        const stored = await listConsumerGroupOffsets(cluster, groupId, { partitions }, EARLIEST);
        const committed = stored.map((each) => ({ ...each, offset: each.offset ?? LATEST }));
        if (resolveOffsets) await resolve(cluster, groupId, committed);
        return committed;
      });
      return byTopic(offsets).map(([topic, each]) => ({
        topic,
        partitions: each.map(({ partition, offset, metadata }) => ({
          partition,
          offset: String(offset),
          metadata: metadata || null,
        })),
      }));
    },

    async setOffsets({ groupId, topic, partitions }) {
      checkGroupId(groupId);
      checkTopicName(topic);
      const offsets = offsetsOf(topic, partitions);
      await call((cluster) => commit(cluster, groupId, offsets));
    },

    async resetOffsets({ groupId, topic, earliest }) {
      checkGroupId(groupId);
      checkTopicName(topic);
      await call(async (cluster) => {
        const partitions = await partitionsOf(cluster, [topic]);
        await commit(
          cluster,
          groupId,
          partitions.map((each) => ({ ...each, offset: earliest ? EARLIEST : LATEST })),
        );
      });
    },
  };
}

function offsetsOf(topic: string, entries: readonly SeekEntry[]): Offset[] {
  demand(Array.isArray(entries) && entries.length > 0, "Invalid partitions");
  return entries.map(({ partition, offset }) => {
    demand(/^(\d+|-1|-2)$/.test(String(offset)), `Invalid offset, expected a long received ${offset}`);
    return { topic, partition: Number(partition), offset: BigInt(String(offset)) };
  });
}

async function partitionsOf(cluster: Cluster, names: string[]): Promise<TopicPartition[]> {
  const topics = await loadTopics(cluster, names);
  return topics.flatMap(({ name: topic, partitions }) =>
    Array.from({ length: partitions.size }, (_, partition) => ({ topic, partition })),
  );
}

async function offsetsAt(cluster: Cluster, partitions: TopicPartition[], timestamp: OffsetSpec["timestamp"]) {
  const specs = partitions.map(({ topic, partition }) => ({ topic, partition, timestamp }));
  // As in kafkajs, a partition ends where its first open transaction begins.
  const listed = await listOffsets(cluster, specs, { isolationLevel: "read_committed" });
  return listed.map(({ offset }) => offset);
}

/** Replaces LATEST and EARLIEST in `offsets` with the offsets that they stand for now, and commits those. */
async function resolve(
  cluster: Cluster,
  groupId: string,
  offsets: (TopicPartition & { offset: bigint })[],
): Promise<void> {
  const atEnd = offsets.filter(({ offset }) => offset === LATEST);
  const atStart = offsets.filter(({ offset }) => offset === EARLIEST);
  const found = await Promise.all([offsetsAt(cluster, atEnd, "latest"), offsetsAt(cluster, atStart, "earliest")]);
  const unresolved = [...atEnd, ...atStart];
  found.flat().forEach((offset, at) => {
    Object.assign(unresolved[at] as Offset, { offset });
  });
  await commit(cluster, groupId, unresolved);
}

async function commit(cluster: Cluster, groupId: string, offsets: Offset[]): Promise<void> {
  const explicit = offsets.map(({ topic, partition, offset }) => ({
    topic,
    partition,
    offset,
    leaderEpoch: null,
    metadata: "",
  }));
  try {
    await commitForGroup(cluster, groupId, explicit, {});
  } catch (error) {
    if (!hasCode(error, "UNKNOWN_MEMBER_ID", "REBALANCE_IN_PROGRESS")) throw error;
    const [group] = await describeGroups(cluster, [groupId]);
    const message = `The consumer group must have no running instances, current state: ${group?.state}`;
    throw new KafkaJSNonRetriableError(message, { cause: error });
  }
}
