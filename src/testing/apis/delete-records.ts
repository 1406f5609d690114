import { DeleteRecords } from "../../protocol/apis/delete-records.ts";
import { refuse } from "../model/refusal.ts";
import { isInternal } from "../model/topics.ts";
import { handle } from "./handler.ts";

export const deleteRecords = handle(DeleteRecords, {
  topicsOf: ({ topics }) => topics,
  answer: ({ topics }, { model, brokerId, attempt }) => ({
    topics: topics.map((topic) => ({
      name: topic.name,
      partitions: topic.partitions.map(({ partitionIndex, offset }) => {
        const remove = () => {
          const partition = model.topics.partition(topic, partitionIndex);
          if (isInternal(topic.name)) refuse("INVALID_TOPIC_EXCEPTION");
          partition.checkLeader(brokerId).deleteRecords(Number(offset));
          return { lowWatermark: BigInt(partition.log.startOffset) };
        };
        return { partitionIndex, lowWatermark: -1n, ...attempt(remove, { topic }) };
      }),
    })),
  }),
});
