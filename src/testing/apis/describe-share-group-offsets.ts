import { groupBy } from "../../common/topic-partition.ts";
import { DescribeShareGroupOffsets } from "../../protocol/apis/describe-share-group-offsets.ts";
import type { SharePartition } from "../model/share/share-partition.ts";
import { checkGroupCoordinator, handle } from "./handler.ts";

export const describeShareGroupOffsets = handle(DescribeShareGroupOffsets, {
  groupsOf: ({ groups }) => groups.map(({ groupId }) => groupId),
  answer: ({ groups }, call) => ({
    groups: groups.map(({ groupId, topics }) => {
      const { model } = call;
      const allTopics = () => {
        checkGroupCoordinator(call, groupId);
        const { membership } = model.groups.find(groupId) ?? {};
        const known = membership?.type === "share" ? membership.partitions.keys() : [];
        return [...groupBy(known, ({ topic }) => topic)].map(([topicName, partitions]) => ({
          topicName,
          partitions: partitions.map(({ partition }) => partition),
        }));
      };
      const describe = () => ({
        topics: (topics ?? allTopics()).map(({ topicName, partitions }) => {
          const topic = model.topics.find({ name: topicName });
          return {
            topicName,
            topicId: topic?.id,
            partitions: partitions.map((partitionIndex) => {
              const partition = topic?.partitions[partitionIndex];
              return { partitionIndex, ...progressOf(partition && model.groups.sharePartition(groupId, partition)) };
            }),
          };
        }),
      });
      return { groupId, ...call.attempt(describe, { groupId }) };
    }),
  }),
});

function progressOf(sharePartition: SharePartition | undefined) {
  if (sharePartition?.startOffset === undefined) return { startOffset: -1n };
  const { startOffset, partition, completeCount } = sharePartition;
  const lag = partition.log.endOffset - startOffset - completeCount;
  return { startOffset: BigInt(startOffset), leaderEpoch: partition.leaderEpoch, lag: BigInt(lag) };
}
