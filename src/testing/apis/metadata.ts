import { Metadata } from "../../protocol/apis/metadata.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { NO_LEADER, type Partition } from "../model/partition.ts";
import { refuse } from "../model/refusal.ts";
import { checkTopicName, isInternal, type Topic, type TopicKey } from "../model/topics.ts";
import { type Call, handle, operationsOn } from "./handler.ts";

export const metadata = handle(Metadata, {
  topicsOf: ({ topics }, { model }) => topics ?? model.topics.all,
  answer(
    { topics, allowAutoTopicCreation, includeTopicAuthorizedOperations, includeClusterAuthorizedOperations },
    call,
  ) {
    const { model, version } = call;
    const isAll = topics === null || (version === 0 && topics.length === 0);
    const mayCreate = allowAutoTopicCreation && model.configs.isOn("auto.create.topics.enable");
    // If any topic has an id, the names are ignored.
    const ids = new Set(topics?.map(({ topicId }) => topicId).filter((id) => id !== ZERO_UUID));
    const names = new Set((isAll ? model.topics.all : topics).map(({ name }) => name ?? ""));
    const keys: TopicKey[] =
      ids.size > 0 ? [...ids].map((topicId) => ({ topicId })) : [...names].map((name) => ({ name }));
    return {
      brokers: model.brokers.running.map(call.nodeOf),
      clusterId: model.clusterId,
      controllerId: model.brokers.running[0],
      clusterAuthorizedOperations: operationsOn("cluster", includeClusterAuthorizedOperations),
      topics: keys.map((key) => ({
        name: version >= 12 ? null : "",
        ...key,
        topicAuthorizedOperations: operationsOn(
          "topic",
          includeTopicAuthorizedOperations && Boolean(key.name !== undefined || model.topics.find(key)),
        ),
        ...call.attempt(() => describeTopic(lookUp(key, mayCreate, call)), { topic: key }),
      })),
    };
  },
});

function lookUp(key: TopicKey, mayCreate: boolean, { model }: Call): Topic {
  if (typeof key.name !== "string" || model.topics.find(key)) return model.topics.get(key);
  checkTopicName(key.name);
  // Kafka creates a topic in the background, so the request that causes it does not see it.
  if (mayCreate) model.topics.autoCreate(key.name);
  return refuse("UNKNOWN_TOPIC_OR_PARTITION");
}

export function describeTopic({ name, id, partitions }: Topic) {
  return { name, topicId: id, isInternal: isInternal(name), partitions: partitions.map(describePartition) };
}

function describePartition({ partition, leaderId, leaderEpoch, replicas, isr }: Partition) {
  return {
    errorCode: leaderId === NO_LEADER ? errorCodes.LEADER_NOT_AVAILABLE : 0,
    partitionIndex: partition,
    leaderId,
    leaderEpoch,
    replicaNodes: replicas,
    isrNodes: isr,
    offlineReplicas: replicas.filter((id) => !isr.includes(id)),
  };
}
