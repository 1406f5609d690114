import { type Interceptor, interceptorsSetting } from "../cluster/interceptor.ts";
import { type ClientConfig, clientSettings } from "../common/config/client-config.ts";
import {
  boolean,
  type Flag,
  integer,
  invalidConfig,
  list,
  long,
  type Numeric,
  oneOf,
  optionalName,
  resolveSettings,
  type Setting,
  type Settings,
  type SettingsOf,
  text,
} from "../common/config/settings.ts";
import type { UserConfig } from "../common/config/user-config.ts";
import { DEFAULT_MAX_DECOMPRESSED_BYTES } from "../protocol/records/decode-records.ts";
import type { PartitionAssignor } from "./assignors/assignor.ts";
import { type AssignorName, findAssignor } from "./assignors/index.ts";
import { type Deserialize, type Deserializer, keepBytes, parseDeserializer } from "./deserializers.ts";
import type { ConsumerHooks } from "./hooks.ts";
import { type AutoOffsetReset, parseResetStrategy, type ResetStrategy } from "./reset-strategy.ts";

/** Kafka's own property names. The defaults are Java's, except where Java's can skip a record or show an aborted one. */
export interface ConsumerConfig<Key extends Deserializer = Deserializer, Value extends Deserializer = Deserializer>
  extends ClientConfig {
  /** The group to join with `subscribe`, and to commit offsets for. */
  "group.id"?: string | null;
  /** Makes this a static member: restarted within the session timeout, it gets its partitions back with no rebalance. */
  "group.instance.id"?: string | null;
  /** `"consumer"` has the broker assign partitions (KIP-848), and needs Kafka 4.0. @default "classic" */
  "group.protocol"?: "classic" | "consumer";
  /** The broker's assignor under `group.protocol` `"consumer"`, such as `"uniform"` or `"range"`. */
  "group.remote.assignor"?: string | null;
  /** The assignors that a classic group may use, the preferred one first. @default ["range", "cooperative-sticky"] */
  "partition.assignment.strategy"?:
    | AssignorName
    | PartitionAssignor
    | readonly (AssignorName | PartitionAssignor)[]
    | `${string},${string}`;
  /** How long a classic group waits for a heartbeat before it evicts this member. @default 45000 */
  "session.timeout.ms"?: Numeric;
  /** The time between heartbeats in a classic group. @default 3000 */
  "heartbeat.interval.ms"?: Numeric;
  /** How long the caller may work without asking for records before the consumer leaves its group. @default 300000 */
  "max.poll.interval.ms"?: Numeric;
  /** The most records that one `poll` gives. @default 500 */
  "max.poll.records"?: Numeric;
  /** Whether finished records are committed on a timer, at a rebalance and at `close`. True if there is a group. */
  "enable.auto.commit"?: Flag;
  /** The time between automatic commits. @default 5000 */
  "auto.commit.interval.ms"?: Numeric;
  /**
   * Where a group with no committed offsets starts, and where a `seek` out of range lands: also `"by_duration:PT1H"`, or
   * `"none"` for an error. @default "latest"
   */
  "auto.offset.reset"?: AutoOffsetReset;
  /** Where to go on when the position is no longer in the log. By default, the beginning. */
  "auto.offset.reset.out.of.range"?: AutoOffsetReset;
  /** Where to start in partitions that are added or recreated after the reading began. By default, the beginning. */
  "auto.offset.reset.new.partitions"?: AutoOffsetReset;
  /** `"read_uncommitted"` also delivers open and aborted transactions. @default "read_committed" */
  "isolation.level"?: "read_uncommitted" | "read_committed";
  /** Turns a key's bytes into the record's key. @default "bytes" */
  "key.deserializer"?: Key;
  /** Turns a value's bytes into the record's value. @default "bytes" */
  "value.deserializer"?: Value;
  /** How much data a broker waits for before it answers a fetch. @default 1 */
  "fetch.min.bytes"?: Numeric;
  /** How long it waits for that. @default 500 */
  "fetch.max.wait.ms"?: Numeric;
  /** The most that one fetch asks for. A larger first batch still comes whole. @default 52428800 */
  "fetch.max.bytes"?: Numeric;
  /** The same, for each partition. If it is not set: 1 MiB, or more from a broker that is over 10 ms away. */
  "max.partition.fetch.bytes"?: Numeric;
  /** The byte budget for fetched, decompressed and decoded data, over all partitions. @default 33554432 */
  "fetch.buffer.max.bytes"?: Numeric;
  /** The largest size that one batch may expand to. @default 268435456 */
  "batch.decompressed.max.bytes"?: Numeric;
  /** Whether each batch is checked against its CRC. @default true */
  "check.crcs"?: Flag;
  /** This consumer's rack, for brokers that send readers to the closest replica (KIP-392). */
  "client.rack"?: string;
  /** Whether asking for a missing topic creates it, where the broker allows that. @default true */
  "allow.auto.create.topics"?: Flag;
  /** Whether a RegExp leaves out Kafka's own topics. @default true */
  "exclude.internal.topics"?: Flag;
  /** Code that runs around handlers, reads and commits, such as `openTelemetry(api)` of `kafka-wire/opentelemetry`. */
  interceptors?: readonly Interceptor[];
}

const deserializer: Setting<Deserialize> = {
  accepts:
    '"bytes", "buffer", "string", "json", the class name of one of Java\'s standard deserializers, an object with the method deserialize, or a function',
  default: keepBytes,
  parse: parseDeserializer,
};

function reset<Default>(fallback: Default): Setting<ResetStrategy | "none" | Default> {
  const accepts = '"earliest", "latest", "none", or "by_duration:" and an ISO 8601 duration such as PT1H';
  return {
    accepts,
    default: fallback,
    parse: (value) => (typeof value === "string" ? parseResetStrategy(value) : undefined),
  };
}

export const consumerSettings = {
  ...clientSettings,
  "group.id": optionalName,
  "group.instance.id": optionalName,
  "group.protocol": oneOf("classic", "consumer"),
  "group.remote.assignor": optionalName,
  "partition.assignment.strategy": list(
    '"range", "roundrobin", "sticky", "cooperative-sticky", the Java class of one, an assignor, or a list of these',
    findAssignor,
    ["range", "cooperative-sticky"].flatMap((name) => findAssignor(name) ?? []),
  ),
  "session.timeout.ms": integer(45_000, 1),
  "heartbeat.interval.ms": integer(3000, 1),
  "max.poll.interval.ms": integer(300_000, 1),
  "max.poll.records": integer(500, 1),
  "enable.auto.commit": boolean(null),
  "auto.commit.interval.ms": integer(5000),
  "auto.offset.reset": reset("latest" as const),
  "auto.offset.reset.out.of.range": reset(null),
  "auto.offset.reset.new.partitions": reset(null),
  "isolation.level": oneOf("read_committed", "read_uncommitted"),
  "key.deserializer": deserializer,
  "value.deserializer": deserializer,
  "fetch.min.bytes": integer(1),
  "fetch.max.wait.ms": integer(500),
  "fetch.max.bytes": integer(50 * 1024 * 1024),
  "max.partition.fetch.bytes": { ...integer(0), default: null } as Setting<number | null>,
  "fetch.buffer.max.bytes": long(32 * 1024 * 1024, 1),
  "batch.decompressed.max.bytes": integer(DEFAULT_MAX_DECOMPRESSED_BYTES, 1),
  "check.crcs": boolean(true),
  "client.rack": text(""),
  "allow.auto.create.topics": boolean(true),
  "exclude.internal.topics": boolean(true),
  interceptors: interceptorsSetting,
} satisfies SettingsOf<ConsumerConfig>;

export type ConsumerSettings = Settings<typeof consumerSettings> & {
  /** @internal */
  readonly hooks?: ConsumerHooks;
};

/** The most to fetch of one partition from a broker nearby. */
export function maxPartitionBytes(settings: Pick<ConsumerSettings, "max.partition.fetch.bytes">): number {
  return settings["max.partition.fetch.bytes"] ?? 1024 * 1024;
}

export function resetPolicy(settings: ConsumerSettings, topic: string): ResetStrategy | "none" {
  return settings.hooks?.autoOffsetReset(topic) ?? settings["auto.offset.reset"];
}

/** Only a position that the caller chose follows `auto.offset.reset`: for any other, "latest" would skip the log. */
export function outOfRangePolicy(settings: ConsumerSettings, isSeek: boolean, topic = ""): ResetStrategy | "none" {
  return settings["auto.offset.reset.out.of.range"] ?? (isSeek ? resetPolicy(settings, topic) : safePolicy(settings));
}

export function newPartitionPolicy(settings: ConsumerSettings): ResetStrategy | "none" {
  return settings["auto.offset.reset.new.partitions"] ?? safePolicy(settings);
}

function safePolicy(settings: ConsumerSettings): "earliest" | "none" {
  return settings["auto.offset.reset"] === "none" ? "none" : "earliest";
}

const NEEDS_PROTOCOL = {
  "partition.assignment.strategy": "classic",
  "session.timeout.ms": "classic",
  "heartbeat.interval.ms": "classic",
  "group.remote.assignor": "consumer",
};

let consumersMade = 0;

export function resolveConsumerSettings(config: object): ConsumerSettings {
  return resolveSettings(consumerSettings, config, complete);
}

function complete(settings: ConsumerSettings, given: UserConfig): ConsumerSettings {
  const groupId = settings["group.id"];
  for (const [key, protocol] of Object.entries(NEEDS_PROTOCOL)) {
    if (given.has(key) && settings["group.protocol"] !== protocol)
      throw invalidConfig(`"${key}" needs "group.protocol" to be "${protocol}".`);
  }
  if (groupId === null && settings["enable.auto.commit"])
    throw invalidConfig('"enable.auto.commit" needs a "group.id".');
  if (settings["heartbeat.interval.ms"] >= settings["session.timeout.ms"]) {
    throw invalidConfig('"heartbeat.interval.ms" must be less than "session.timeout.ms"; a third of it is usual.');
  }
  const name = ["consumer", groupId, settings["group.instance.id"] ?? ++consumersMade].filter(Boolean).join("-");
  return {
    ...settings,
    "client.id": settings["client.id"] || name,
    "enable.auto.commit": settings["enable.auto.commit"] ?? groupId !== null,
  };
}
