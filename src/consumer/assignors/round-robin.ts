import { emptyShares, type PartitionAssignor, type Share } from "./assignor.ts";

/** Deals all partitions out in turn, passing over members that do not subscribe to the topic. */
export const roundRobin: PartitionAssignor = {
  name: "roundrobin",
  assign(members, partitionCounts) {
    const { shares, topics } = emptyShares(members, partitionCounts);
    let lastRank = -1;
    for (const { topic, count, subscribers } of topics) {
      const first = subscribers.findLastIndex(({ rank }) => rank <= lastRank) + 1;
      for (let partition = 0; partition < count; partition++) {
        const share = subscribers[(first + partition) % subscribers.length] as Share;
        share.partitions.push({ topic, partition });
        lastRank = share.rank;
      }
    }
    return shares;
  },
};
