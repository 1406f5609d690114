import { emptyShares, type PartitionAssignor, type Share } from "./assignor.ts";

/** Deals all partitions out in turn, passing over members that do not subscribe to the topic. */
export const roundRobin: PartitionAssignor = {
  name: "roundrobin",
  assign(members, partitionCounts) {
    const shares = emptyShares(members);
    let turn = 0;
    const nextShare = () => shares[turn++ % shares.length] as Share;
    for (const [topic, count] of [...partitionCounts].sort(([a], [b]) => (a < b ? -1 : 1))) {
      if (!shares.some(({ topics }) => topics.has(topic))) continue;
      for (let partition = 0; partition < count; partition++) {
        let share = nextShare();
        while (!share.topics.has(topic)) share = nextShare();
        share.partitions.push({ topic, partition });
      }
    }
    return shares;
  },
};
