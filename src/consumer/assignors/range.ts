import { emptyShares, type PartitionAssignor } from "./assignor.ts";

/** Cuts each topic into one run of partitions per subscriber, so equal topics are split alike. */
export const range: PartitionAssignor = {
  name: "range",
  assign(members, partitionCounts) {
    const shares = emptyShares(members);
    for (const [topic, count] of partitionCounts) {
      const subscribers = shares.filter(({ topics }) => topics.has(topic));
      let partition = 0;
      for (const [rank, share] of subscribers.entries()) {
        const end = partition + Math.floor(count / subscribers.length) + (rank < count % subscribers.length ? 1 : 0);
        for (; partition < end; partition++) share.partitions.push({ topic, partition });
      }
    }
    return shares;
  },
};
