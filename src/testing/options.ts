import { invalidArgument } from "../cluster/arguments.ts";
import { hasMethods } from "../common/config/settings.ts";
import { checkFields } from "../common/fields.ts";
import { consoleLogger, type Logger } from "../common/log.ts";
import { didYouMean } from "../common/nearest.ts";
import { printable } from "../common/text.ts";
import type { Overrides } from "./model/configs/configs.ts";
import {
  BROKER_DEFINITIONS,
  type Definitions,
  GROUP_DEFINITIONS,
  TOPIC_DEFINITIONS,
} from "./model/configs/definitions.ts";
import type { ModelOptions } from "./model/model.ts";
import type { NewTopic } from "./model/topics.ts";

/** Under Kafka's names, such as `"cleanup.policy"`. */
export type ConfigValues = Readonly<Record<string, string | number | bigint | boolean>>;

export interface TopicOptions {
  /** By default, the broker's `num.partitions`, which is 1. */
  readonly partitions?: number;
  /** By default, the number of brokers, up to 3. */
  readonly replicationFactor?: number;
  readonly configs?: ConfigValues;
}

export interface InMemoryKafkaOptions {
  /** How many, up to 100. Their ids start at 1. @default 1 */
  readonly brokers?: number;
  /** The topics to start with, each with its number of partitions or its options. */
  readonly topics?: Readonly<Record<string, number | TopicOptions>>;
  /** What would be in server.properties, such as `"auto.create.topics.enable": false`. */
  readonly brokerConfigs?: ConfigValues;
  /** By group id, the configs that would be set on a group, such as `"share.auto.offset.reset": "earliest"`. */
  readonly groupConfigs?: Readonly<Record<string, ConfigValues>>;
  /** Writes are refused once the logs take this much memory. @default 268435456 */
  readonly maxBytes?: number;
  /** The `transaction.version` that clients are offered. Kafka 3 has 1, and Kafka 4 has 2. @default 2 */
  readonly transactionVersion?: 1 | 2;
  /** By default, a random one. */
  readonly clusterId?: string;
  /** Told why a connection is closed, such as for a malformed request. By default, `console`. */
  readonly logger?: Logger;
}

const FIELDS: (keyof InMemoryKafkaOptions)[] = [
  "brokers",
  "topics",
  "brokerConfigs",
  "groupConfigs",
  "maxBytes",
  "transactionVersion",
  "clusterId",
  "logger",
];
export const MAX_BROKERS = 100;

export function checkWhole(value: number, what: string, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidArgument(
    `${what} must be a whole number${max < Number.MAX_SAFE_INTEGER ? ` from ${min} to ${max}` : `, ${min} or more`}.`,
  );
}

interface ResolvedOptions extends ModelOptions {
  readonly topics: NewTopic[];
  readonly groupConfigs: [groupId: string, configs: Overrides][];
  readonly logger: Logger;
}

export function resolveOptions(options: InMemoryKafkaOptions): ResolvedOptions {
  checkFields(options, FIELDS, "The options object");
  const {
    brokers = 1,
    topics = {},
    brokerConfigs = {},
    groupConfigs = {},
    maxBytes = 256 * 1024 * 1024,
    transactionVersion = 2,
    clusterId,
    logger = consoleLogger,
  } = options;
  const replicas = Math.min(checkWhole(brokers, '"brokers"', 1, MAX_BROKERS), 3);
  if (!hasMethods<Logger>(logger, "warn")) throw invalidArgument('"logger" must be an object like `console`.');
  if (clusterId !== undefined && (typeof clusterId !== "string" || !/^[\w-]{1,255}$/.test(clusterId)))
    throw invalidArgument('"clusterId" must be 1 to 255 ASCII letters, digits, "_" or "-".');
  // These differ from Kafka's defaults, so that a small cluster survives a broker, and groups form at once.
  const forTests = {
    "default.replication.factor": replicas,
    "offsets.topic.replication.factor": replicas,
    "transaction.state.log.replication.factor": replicas,
    "group.initial.rebalance.delay.ms": 0,
    "group.consumer.heartbeat.interval.ms": 100,
    "group.consumer.min.heartbeat.interval.ms": 1,
    "group.share.heartbeat.interval.ms": 100,
    "group.share.min.heartbeat.interval.ms": 1,
    "group.share.min.record.lock.duration.ms": 1000,
  };
  return {
    brokers,
    clusterId,
    brokerConfigs: new Map(
      [forTests, brokerConfigs].flatMap((each) => [...parseConfigs(each, BROKER_DEFINITIONS, "broker")]),
    ),
    groupConfigs: entriesOf(groupConfigs, '"groupConfigs"', '{ jobs: { "share.delivery.count.limit": 3 } }').map(
      ([id, configs]) => [id, parseConfigs(configs, GROUP_DEFINITIONS, "group")],
    ),
    maxBytes: checkWhole(maxBytes, '"maxBytes"', 1),
    transactionVersion: checkWhole(transactionVersion, '"transactionVersion"', 1, 2),
    topics: entriesOf(topics, '"topics"', "{ orders: 6 }").map(([name, topic]) => resolveTopic(name, topic)),
    logger,
  };
}

export function resolveTopic(name: string, given: number | TopicOptions): NewTopic {
  const options = typeof given === "number" ? { partitions: given } : given;
  const what = `topic "${printable(name)}"`;
  checkFields(options, ["partitions", "replicationFactor", "configs"], `The description of ${what}`);
  const { partitions, replicationFactor, configs = {} } = options;
  if (partitions !== undefined) checkWhole(partitions, `The number of partitions of ${what}`, 1);
  if (replicationFactor !== undefined) checkWhole(replicationFactor, `The replication factor of ${what}`, 1);
  return { name, partitions, replicationFactor, configs: parseConfigs(configs, TOPIC_DEFINITIONS, "topic") };
}

function entriesOf<T>(object: Readonly<Record<string, T>>, what: string, example: string): [string, T][] {
  if (typeof object !== "object" || object === null || Symbol.iterator in object)
    throw invalidArgument(`${what} must be a plain object, such as ${example}.`);
  return Object.entries(object);
}

function parseConfigs(values: ConfigValues, definitions: Definitions, kind: "broker" | "group" | "topic"): Overrides {
  return new Map(
    entriesOf(values, `The ${kind} configs`, '{ "min.insync.replicas": 2 }').map(([name, value]) => {
      const [definition] = definitions.get(name) ?? [];
      if (!definition)
        throw invalidArgument(
          `The in-memory Kafka has no ${kind} config "${printable(name)}".${didYouMean(name, definitions.keys())}`,
        );
      const parsed = definition.parse(String(value).trim());
      if (parsed === undefined) throw invalidArgument(`The ${kind} config "${name}" must be ${definition.accepts}.`);
      return [name, parsed];
    }),
  );
}
