import { CreatePartitions } from "../../protocol/apis/create-partitions.ts";
import { refuse } from "../model/refusal.ts";
import { isInternal } from "../model/topics.ts";
import { handle, repeated } from "./handler.ts";

export const createPartitions = handle(CreatePartitions, {
  topicsOf: ({ topics }) => topics,
  answer({ topics, validateOnly }, { model, attempt }) {
    const twice = repeated(topics.map(({ name }) => name));
    const distinct = new Map(topics.map((topic) => [topic.name, topic])).values();
    return {
      results: [...distinct].map(({ name, count, assignments }) => {
        const grow = () => {
          if (twice.has(name)) refuse("INVALID_REQUEST", "Duplicate topic name.");
          const topic = model.topics.get({ name });
          if (isInternal(name))
            refuse("INVALID_REQUEST", "The in-memory Kafka cannot add partitions to an internal topic.");
          const added = model.topics.planGrowth(
            topic,
            count,
            assignments?.map(({ brokerIds }) => brokerIds),
          );
          if (!validateOnly) model.topics.addPartitions(topic, added);
        };
        return { name, ...attempt(grow, { topic: { name } }) };
      }),
    };
  },
});
