import { CreateTopics } from "../../protocol/apis/create-topics.ts";
import { TOPIC } from "../model/configs/configs.ts";
import { TOPIC_DEFINITIONS } from "../model/configs/definitions.ts";
import { refuse } from "../model/refusal.ts";
import { checkPartitionsAtOnce, type NewTopic } from "../model/topics.ts";
import { handle, repeated } from "./handler.ts";

type Creatable = ReturnType<typeof CreateTopics.request.decode>["topics"][number];

export const createTopics = handle(CreateTopics, {
  topicsOf: ({ topics }) => topics,
  answer({ topics, validateOnly }, { model, brokerId, attempt }) {
    const twice = repeated(topics.map(({ name }) => name));
    const countOf = ({ assignments, numPartitions }: Creatable) =>
      assignments.length ||
      (numPartitions === -1 ? model.configs.number("num.partitions") : Math.max(0, numPartitions));
    const total = topics.reduce((sum, topic) => sum + countOf(topic), 0);
    const create = (topic: Creatable) => {
      checkPartitionsAtOnce(total);
      if (twice.has(topic.name)) refuse("INVALID_REQUEST", "Duplicate topic name.");
      model.topics.checkNewName(topic.name);
      const plan = model.topics.plan(newTopicOf(topic));
      if (topic.assignments.some((_, at, all) => !all.some(({ partitionIndex }) => partitionIndex === at)))
        refuse("INVALID_REPLICA_ASSIGNMENT", "The assigned partitions must be numbered from 0, with no gap or repeat.");
      const resource = { type: TOPIC, name: topic.name } as const;
      return {
        topicId: validateOnly ? undefined : model.topics.create(plan).id,
        numPartitions: plan.assignments.length,
        replicationFactor: plan.assignments[0]?.length,
        configs: [...TOPIC_DEFINITIONS.keys()].map((name) => {
          const [winner] = model.configs.synonyms(resource, name, brokerId, plan.configs);
          return { name, value: winner?.value, configSource: winner?.source };
        }),
      };
    };
    const distinct = new Map(topics.map((topic) => [topic.name, topic])).values();
    return { topics: [...distinct].map((topic) => ({ name: topic.name, ...attempt(() => create(topic), { topic }) })) };
  },
});

function newTopicOf({ name, numPartitions, replicationFactor, assignments, configs }: Creatable): NewTopic {
  const inOrder = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  return {
    name,
    partitions: numPartitions,
    replicationFactor,
    assignments: inOrder.length > 0 ? inOrder.map(({ brokerIds }) => brokerIds) : undefined,
    configs: new Map(
      configs.map(({ name, value }) => [name, value ?? refuse("INVALID_CONFIG", `The config ${name} is null.`)]),
    ),
  };
}
