import { OffsetForLeaderEpoch } from "../../protocol/apis/offset-for-leader-epoch.ts";
import { handle } from "./handler.ts";

export const offsetForLeaderEpoch = handle(OffsetForLeaderEpoch, {
  topicsOf: ({ topics }) => topics.map(({ topic }) => ({ name: topic })),
  answer: ({ topics }, { model, brokerId, attempt }) => ({
    topics: topics.map(({ topic: name, partitions }) => ({
      topic: name,
      partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
        const find = () => {
          const end = model.topics
            .partition({ name }, partition)
            .checkLeader(brokerId, currentLeaderEpoch)
            .endOfEpoch(leaderEpoch);
          return end ? { leaderEpoch: end.epoch, endOffset: BigInt(end.endOffset) } : {};
        };
        return { partition, ...attempt(find, { topic: { name } }) };
      }),
    })),
  }),
});
