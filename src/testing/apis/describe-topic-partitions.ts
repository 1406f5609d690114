import { DescribeTopicPartitions } from "../../protocol/apis/describe-topic-partitions.ts";
import { checkTopicName } from "../model/topics.ts";
import { handle, operationsOn } from "./handler.ts";
import { describeTopic } from "./metadata.ts";

const MAX_PARTITIONS = 2000;

export const describeTopicPartitions = handle(DescribeTopicPartitions, {
  topicsOf: ({ topics }, { model }) => (topics.length > 0 ? topics : model.topics.all),
  answer({ topics, responsePartitionLimit, cursor }, { model, attempt }) {
    const names = new Set((topics.length > 0 ? topics : model.topics.all).map(({ name }) => name));
    let room = Math.max(1, Math.min(responsePartitionLimit, MAX_PARTITIONS));
    const described = [];
    for (const name of [...names].filter((each) => each >= (cursor?.topicName ?? "")).sort()) {
      if (room === 0) return { topics: described, nextCursor: { topicName: name, partitionIndex: 0 } };
      const { partitions: all = [], ...topic } = attempt(
        () => {
          checkTopicName(name);
          return describeTopic(model.topics.get({ name }));
        },
        { topic: { name } },
      );
      const first = name === cursor?.topicName ? Math.max(0, cursor.partitionIndex) : 0;
      const partitions = all
        .slice(first, first + room)
        .map((partition) => ({ ...partition, errorCode: 0, eligibleLeaderReplicas: [], lastKnownElr: [] }));
      described.push({ ...topic, name, partitions, topicAuthorizedOperations: operationsOn("topic", true) });
      if (first + room < all.length)
        return { topics: described, nextCursor: { topicName: name, partitionIndex: first + room } };
      room -= partitions.length;
    }
    return { topics: described };
  },
});
