import { checkArray, checkTopic, invalidArgument } from "../cluster/arguments.ts";
import type { Operation } from "../cluster/broker-error.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { eachOf, indexAnswers, perBroker } from "../cluster/each.ts";
import { askController } from "../cluster/routing/controller.ts";
import { INT16_MAX } from "../common/config/settings.ts";
import { hasCode, KafkaError } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import { CreatePartitions } from "../protocol/apis/create-partitions.ts";
import { CreateTopics } from "../protocol/apis/create-topics.ts";
import { DeleteTopics } from "../protocol/apis/delete-topics.ts";
import { Metadata } from "../protocol/apis/metadata.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkBoolean, checkDistinct, checkInteger } from "./arguments.ts";
import { type ConfigValues, checkConfigValues } from "./configs.ts";
import { type ChangeOptions, changeMetadata } from "./metadata-change.ts";
import { type ErrorFields, LostResponses, throwIfError } from "./response-errors.ts";

export interface NewTopic {
  readonly name: string;
  /** By default, the broker's `num.partitions`. Required before Kafka 2.4. */
  readonly partitions?: number;
  /** By default, the broker's `default.replication.factor`. Required before Kafka 2.4. */
  readonly replicationFactor?: number;
  /** Instead of `partitions` and `replicationFactor`: each partition's broker ids, the preferred leader first. */
  readonly assignments?: readonly (readonly number[])[];
  readonly configs?: ConfigValues;
}

export interface NewPartitions {
  readonly name: string;
  /** The total number of partitions, the existing ones included. */
  readonly partitions: number;
  /** For each new partition, the ids of its brokers, the preferred leader first. */
  readonly assignments?: readonly (readonly number[])[];
}

interface Named {
  readonly name: string;
}

/** What differs between creating, growing and deleting topics. */
interface TopicChange<Item extends Named, A extends Api> extends ChangeOptions {
  readonly what: string;
  readonly items: Item[];
  readonly api: A;
  body(items: Item[], timeoutMs: number, version: number): RequestOf<A>;
  answers(response: ResponseOf<A>): (ErrorFields & { readonly name: string | null })[];
  /** An estimate of the metadata records that the controller writes for this item. */
  records(item: Item): number;
  /** Whether the change is applied, given the topic's partition count. The count is 0 if the topic does not exist. */
  isDone(item: Item, partitions: number): boolean;
  /** The error code for a change that is already applied. */
  readonly alreadyDoneCode: number;
  /** A more helpful error than the controller's, if there is one. */
  explain?(item: Item, errorCode: number, version: number): KafkaError | undefined;
}

/** A KRaft controller refuses the whole of a request that takes more than 10,000 records. */
const RECORDS_PER_REQUEST = 5000;
/** A generous guess at the broker's `num.partitions`. */
const DEFAULT_PARTITIONS = 50;
/** Before this version of CreateTopics, -1 does not stand for the broker's default (KIP-464). */
const DEFAULTS_SINCE = 4;

export function createTopics(cluster: Cluster, topics: readonly NewTopic[], options: ChangeOptions): Promise<Named[]> {
  const validateOnly = checkBoolean(options.validateOnly, "validateOnly");
  const count = ({ numPartitions, assignments }: ReturnType<typeof checkNewTopic>) =>
    Math.max(numPartitions, assignments.length);
  return changeTopics(cluster, {
    ...options,
    what: "Creating topics",
    items: checkArray(topics, "{ name, partitions, replicationFactor }").map(checkNewTopic),
    api: CreateTopics,
    body: (items, timeoutMs) => ({ topics: items, timeoutMs, validateOnly }),
    answers: (response) => response.topics,
    records: (topic) => 1 + (count(topic) || DEFAULT_PARTITIONS) + topic.configs.length,
    isDone: (_, partitions) => partitions > 0,
    alreadyDoneCode: errorCodes.TOPIC_ALREADY_EXISTS,
    explain({ name: topic, numPartitions, replicationFactor, assignments }, code, version) {
      const isUnknown = hasCode(cluster.metadata.topic(topic)?.error, "UNKNOWN_TOPIC_OR_PARTITION");
      // Under ZooKeeper, a deleted topic keeps its name for a while after the brokers have dropped it.
      if (code === errorCodes.TOPIC_ALREADY_EXISTS && isUnknown) {
        const message = `The name "${topic}" is taken by a topic that is still being created or deleted.`;
        return new KafkaError("TOPIC_ALREADY_EXISTS", message, { retriable: true, topic });
      }
      const usesDefault = assignments.length === 0 && Math.min(numPartitions, replicationFactor) < 0;
      const isAboutCounts = code === errorCodes.INVALID_PARTITIONS || code === errorCodes.INVALID_REPLICATION_FACTOR;
      if (!usesDefault || !isAboutCounts || version >= DEFAULTS_SINCE) return undefined;
      const message = `Cannot create topic "${topic}". Before Kafka 2.4, both the partitions and the replication factor must be given.`;
      return new KafkaError("UNSUPPORTED_VERSION", message, { topic });
    },
  });
}

export function createPartitions(
  cluster: Cluster,
  topics: readonly NewPartitions[],
  options: ChangeOptions,
): Promise<Named[]> {
  const validateOnly = checkBoolean(options.validateOnly, "validateOnly");
  return changeTopics(cluster, {
    ...options,
    what: "Adding partitions",
    items: checkArray(topics, "{ name, partitions }").map(checkNewPartitions),
    api: CreatePartitions,
    body: (items, timeoutMs) => ({ topics: items, timeoutMs, validateOnly }),
    answers: (response) => response.results,
    records: ({ count }) => count,
    isDone: ({ count }, partitions) => partitions >= count,
    alreadyDoneCode: errorCodes.INVALID_PARTITIONS,
  });
}

export function deleteTopics(cluster: Cluster, names: readonly string[], options: CallOptions): Promise<Named[]> {
  return changeTopics(cluster, {
    ...options,
    what: "Deleting topics",
    items: checkArray(names, "topics' names").map((name) => ({ name: checkTopic(name) })),
    api: DeleteTopics,
    body: (topics, timeoutMs, version) =>
      version >= 6 ? { topics, timeoutMs } : { topicNames: topics.map(({ name }) => name), timeoutMs },
    answers: (response) => response.responses,
    records: () => 1,
    isDone: (_, partitions) => partitions === 0,
    alreadyDoneCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION,
  });
}

function changeTopics<Item extends Named, A extends Api>(
  cluster: Cluster,
  call: TopicChange<Item, A>,
): Promise<Named[]> {
  const { context, metadata, network } = cluster;
  checkDistinct(call.items, ({ name }) => `topic "${name}"`);
  const lost = new LostResponses();
  /** Whether each change was still needed before the first attempt. If not, a lost attempt did not apply it. */
  const wasNeeded = new Map<string, boolean>();

  const send = (items: Item[], ifWanted: IfWanted): RequestFuture<Named>[] => {
    let version = 0;
    const answers = askController(cluster, call.api, (agreed: number) => {
      version = agreed;
      if (!call.validateOnly) lost.sending(items.map(({ name }) => name));
      return ifWanted(call.body(items, context.settings["request.timeout.ms"], version));
    }).compose(({ response, operation }) => ({
      operation,
      answerFor: indexAnswers(call.answers(response), ({ name }) => name ?? "", operation),
    }));
    const read = (item: Item, answer: ErrorFields, operation: Operation) => {
      const { name } = item;
      const explained = call.explain?.(item, answer.errorCode, version);
      if (explained) throw explained;
      if (answer.errorCode === call.alreadyDoneCode && lost.has(name) && wasNeeded.get(name)) return { name };
      throwIfError(answer, { ...operation, topic: name });
      return { name };
    };
    return items.map((item) =>
      lost.watch(
        item.name,
        answers.compose(({ operation, answerFor }) => read(item, answerFor(item.name), operation)),
      ),
    );
  };

  const attempt = (items: Item[], ifWanted: IfWanted) => {
    const sent = metadata.load(items.map(({ name }) => name)).compose(() => {
      for (const item of items) {
        const partitions = metadata.topic(item.name)?.partitions.size ?? 0;
        if (!wasNeeded.has(item.name)) wasNeeded.set(item.name, !call.isDone(item, partitions));
      }
      return perBroker(items, requestIndexer(call.records), (_, batch) => send(batch, ifWanted));
    });
    return eachOf(items, sent);
  };

  return changeMetadata(cluster, {
    ...call,
    attempt,
    isVisibleOn(broker, applied) {
      const topics = applied.map(({ value }) => value);
      return network.send(broker, Metadata, { topics, allowAutoTopicCreation: false }).compose((response) => {
        const byName = new Map(response.topics.map((topic) => [topic.name, topic]));
        return applied.every(({ item }) => {
          const topic = byName.get(item.name);
          const isHidden = topic?.errorCode === errorCodes.TOPIC_AUTHORIZATION_FAILED;
          return isHidden || call.isDone(item, topic?.partitions.length ?? 0);
        });
      });
    },
  });
}

/** Splits items into requests of limited size. The returned function gives each item, in order, its request index. */
function requestIndexer<Item>(recordsOf: (item: Item) => number): (item: Item) => number {
  let request = 0;
  let records = 0;
  return (item) => {
    records += recordsOf(item);
    if (records <= RECORDS_PER_REQUEST) return request;
    records = recordsOf(item);
    return ++request;
  };
}

function checkNewTopic(topic: NewTopic) {
  checkFields(topic, ["name", "partitions", "replicationFactor", "assignments", "configs"], "A new topic");
  const { partitions, replicationFactor: replicas, assignments, configs = {} } = topic;
  const name = checkTopic(topic.name);
  if (assignments !== undefined && (partitions !== undefined || replicas !== undefined))
    throw invalidArgument(`Give topic "${name}" either assignments, or partitions and replicationFactor.`);
  return {
    name,
    numPartitions: partitions === undefined ? -1 : checkInteger(partitions, `The partitions of "${name}"`, 1),
    replicationFactor:
      replicas === undefined ? -1 : checkInteger(replicas, `The replication factor of "${name}"`, 1, INT16_MAX),
    assignments: (checkAssignments(assignments) ?? []).map((each, partitionIndex) => ({ ...each, partitionIndex })),
    configs: checkConfigValues(configs),
  };
}

function checkNewPartitions(topic: NewPartitions) {
  checkFields(topic, ["name", "partitions", "assignments"], "A topic to add partitions to");
  const name = checkTopic(topic.name);
  const count = checkInteger(topic.partitions, `The partitions of "${name}"`, 1);
  return { name, count, assignments: checkAssignments(topic.assignments) };
}

function checkAssignments(assignments: NewTopic["assignments"]): { brokerIds: number[] }[] | null {
  if (assignments === undefined) return null;
  const checked = checkArray(assignments, "assignments").map((brokers) => ({
    brokerIds: checkArray(brokers, "brokers' ids for each partition").map((id) => checkInteger(id, "A broker's id", 0)),
  }));
  if (checked.length === 0) throw invalidArgument("The assignments are empty: leave them out, or list a partition.");
  return checked;
}
