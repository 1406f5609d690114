import { emptyShares, type PartitionAssignor } from "./assignor.ts";

/** Cuts each topic into one run of partitions per subscriber, so equal topics are split alike. */
export const range: PartitionAssignor = {
  name: "range",
  assign(members, partitionCounts) {
    const { shares, topics } = emptyShares(members, partitionCounts);
    for (const { topic, count, subscribers } of topics) {
      let partition = 0;
      for (const [at, share] of subscribers.slice(0, count).entries()) {
        const end = partition + Math.floor(count / subscribers.length) + (at < count % subscribers.length ? 1 : 0);
        for (; partition < end; partition++) share.partitions.push({ topic, partition });
      }
    }
    return shares;
  },
};
