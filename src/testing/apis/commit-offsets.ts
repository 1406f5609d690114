// What OffsetCommit and TxnOffsetCommit share.
import type { Partition } from "../model/partition.ts";
import type { TopicKey } from "../model/topics.ts";
import { type Call, outcomeOf } from "./handler.ts";

interface Request {
  readonly groupId: string;
  readonly topics: readonly (Required<TopicKey> & {
    readonly name: string;
    readonly partitions: readonly {
      partitionIndex: number;
      committedOffset: bigint;
      committedLeaderEpoch: number;
      committedMetadata: string | null;
    }[];
  })[];
}

/** `check` is given the partitions that would be committed, and may refuse them all. The producer id is for a transaction. */
export function commitOffsets(
  { groupId, topics }: Request,
  call: Call,
  check: (partitions: Partition[]) => void,
  producerId?: bigint,
) {
  const { model } = call;
  const found = topics.map((topic) =>
    topic.partitions.map((offset) => ({
      offset,
      ...call.attempt(() => ({ partition: model.topics.partition(topic, offset.partitionIndex) }), { topic }),
    })),
  );
  const known = found.flat().filter(({ partition }) => partition);
  const fitting = known.filter(({ offset }) => model.groups.fitsInCommit(offset.committedMetadata ?? ""));
  const checked = outcomeOf(() =>
    known.length > 0 ? check(fitting.flatMap(({ partition }) => partition ?? [])) : undefined,
  );
  return {
    topics: topics.map(({ name, topicId }, at) => ({
      name,
      topicId,
      partitions: found[at]?.map(
        ({ offset: { partitionIndex, committedMetadata, ...offset }, partition, errorCode }) => {
          if (!partition || checked.errorCode) return { partitionIndex, errorCode: errorCode || checked.errorCode };
          const committed = { ...offset, metadata: committedMetadata ?? "" };
          return { partitionIndex, ...outcomeOf(() => model.groups.commit(groupId, partition, committed, producerId)) };
        },
      ),
    })),
  };
}
