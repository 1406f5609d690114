// The names, types, defaults and ranges of Kafka 4.4. The differential test compares them with a real broker's.
import { parseResetStrategy } from "../../../consumer/reset-strategy.ts";
import { type ConfigDefinition, except, flag, int, LONG_MAX, list, long, ratio, word } from "./types.ts";

/** A config, and the broker's config that gives its default. */
type Inheriting = readonly [definition: ConfigDefinition, brokerName?: string];

const DAY_MS = 86_400_000;
const throttledReplicas = () => list("", "partition:broker, or *", /^(?:\d+:\d+|\*)?$/);
const shareOffsetReset = (): ConfigDefinition => ({
  ...word("latest"),
  accepts: "latest, earliest, or by_duration: and a duration such as PT1H",
  parse: (text) => (/^(?:latest$|earliest$|by_duration:)/.test(text) && parseResetStrategy(text) ? text : undefined),
});

export const TOPIC_CONFIGS = {
  "cleanup.policy": [list("delete", "compact and delete", /^(?:compact|delete)$/), "log.cleanup.policy"],
  "compression.gzip.level": [except("0", int(-1, -1, 9)), "compression.gzip.level"],
  "compression.lz4.level": [int(9, 1, 17), "compression.lz4.level"],
  "compression.type": [word("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"), "compression.type"],
  "compression.zstd.level": [int(3, -131_072, 22), "compression.zstd.level"],
  "delete.retention.ms": [long(DAY_MS, 0), "log.cleaner.delete.retention.ms"],
  "errors.deadletterqueue.group.enable": [flag(false)],
  "file.delete.delay.ms": [long(60_000, 0), "log.segment.delete.delay.ms"],
  "flush.messages": [long(LONG_MAX, 1), "log.flush.interval.messages"],
  "flush.ms": [long(LONG_MAX, 0), "log.flush.interval.ms"],
  "follower.replication.throttled.replicas": [throttledReplicas()],
  "index.interval.bytes": [int(4096, 0), "log.index.interval.bytes"],
  "leader.replication.throttled.replicas": [throttledReplicas()],
  "local.retention.bytes": [long(-2, -2), "log.local.retention.bytes"],
  "local.retention.ms": [long(-2, -2), "log.local.retention.ms"],
  "max.compaction.lag.ms": [long(LONG_MAX, 1), "log.cleaner.max.compaction.lag.ms"],
  "max.decompressed.message.bytes": [int(2_147_483_639, 1, 2_147_483_639), "max.decompressed.message.bytes"],
  "max.message.bytes": [int(1_048_588, 0), "message.max.bytes"],
  "message.timestamp.after.max.ms": [long(3_600_000, 0), "log.message.timestamp.after.max.ms"],
  "message.timestamp.before.max.ms": [long(LONG_MAX, 0), "log.message.timestamp.before.max.ms"],
  "message.timestamp.type": [word("CreateTime", "LogAppendTime"), "log.message.timestamp.type"],
  "min.cleanable.dirty.ratio": [ratio(0.5), "log.cleaner.min.cleanable.ratio"],
  "min.compaction.lag.ms": [long(0, 0), "log.cleaner.min.compaction.lag.ms"],
  "min.insync.replicas": [int(1, 1), "min.insync.replicas"],
  preallocate: [flag(false), "log.preallocate"],
  "remote.copy.lag.bytes": [long(-1, -1), "log.remote.copy.lag.bytes"],
  "remote.copy.lag.ms": [long(0, -1), "log.remote.copy.lag.ms"],
  "remote.log.copy.disable": [flag(false)],
  "remote.log.delete.on.disable": [flag(false)],
  "remote.storage.enable": [flag(false)],
  "retention.bytes": [long(-1), "log.retention.bytes"],
  "retention.ms": [long(7 * DAY_MS, -1), "log.retention.ms"],
  "segment.bytes": [int(2 ** 30, 2 ** 20), "log.segment.bytes"],
  "segment.index.bytes": [int(10_485_760, 4), "log.index.size.max.bytes"],
  "segment.jitter.ms": [long(0, 0), "log.roll.jitter.ms"],
  "segment.ms": [long(7 * DAY_MS, 1), "log.roll.ms"],
  "unclean.leader.election.enable": [flag(false), "unclean.leader.election.enable"],
} as const satisfies Record<string, Inheriting>;

export const GROUP_CONFIGS = {
  "consumer.heartbeat.interval.ms": [int(5000, 1), "group.consumer.heartbeat.interval.ms"],
  "consumer.session.timeout.ms": [int(45_000, 1), "group.consumer.session.timeout.ms"],
  "share.auto.offset.reset": [shareOffsetReset()],
  "share.delivery.count.limit": [int(5, 2), "group.share.delivery.count.limit"],
  "share.heartbeat.interval.ms": [int(5000, 1), "group.share.heartbeat.interval.ms"],
  "share.isolation.level": [word("read_uncommitted", "read_committed")],
  "share.partition.max.record.locks": [int(2000, 100), "group.share.partition.max.record.locks"],
  "share.record.lock.duration.ms": [int(30_000, 1000), "group.share.record.lock.duration.ms"],
  "share.renew.acknowledge.enable": [flag(true)],
  "share.session.timeout.ms": [int(45_000, 1), "group.share.session.timeout.ms"],
} as const satisfies Record<string, Inheriting>;

/** The broker's configs that the model obeys, and that only a restart would change in Kafka. */
const STATIC_CONFIGS = {
  "auto.create.topics.enable": flag(true),
  "default.replication.factor": int(1, 1),
  "delete.topic.enable": flag(true),
  "fetch.max.bytes": int(57_671_680, 1024),
  "group.consumer.heartbeat.interval.ms": GROUP_CONFIGS["consumer.heartbeat.interval.ms"][0],
  "group.consumer.max.heartbeat.interval.ms": int(15_000, 1),
  "group.consumer.max.session.timeout.ms": int(60_000, 1),
  "group.consumer.max.size": int(2 ** 31 - 1, 1),
  "group.consumer.min.heartbeat.interval.ms": int(5000, 1),
  "group.consumer.min.session.timeout.ms": int(45_000, 1),
  "group.consumer.session.timeout.ms": GROUP_CONFIGS["consumer.session.timeout.ms"][0],
  "group.initial.rebalance.delay.ms": int(3000, 0),
  "group.max.session.timeout.ms": int(1_800_000, 1),
  "group.max.size": int(2 ** 31 - 1, 1),
  "group.min.session.timeout.ms": int(6000, 0),
  "group.share.delivery.count.limit": int(5, 2, 10),
  "group.share.heartbeat.interval.ms": GROUP_CONFIGS["share.heartbeat.interval.ms"][0],
  "group.share.max.delivery.count.limit": int(10, 5, 25),
  "group.share.max.heartbeat.interval.ms": int(15_000, 1),
  "group.share.max.partition.max.record.locks": int(4000, 2000, 10_000),
  "group.share.max.record.lock.duration.ms": int(60_000, 30_000, 3_600_000),
  "group.share.max.session.timeout.ms": int(60_000, 1),
  "group.share.max.share.sessions": int(2000, 1),
  "group.share.max.size": int(200, 1, 1000),
  "group.share.min.delivery.count.limit": int(2, 2, 5),
  "group.share.min.heartbeat.interval.ms": int(5000, 1),
  "group.share.min.partition.max.record.locks": int(100, 100, 2000),
  "group.share.min.record.lock.duration.ms": int(15_000, 1000, 30_000),
  "group.share.min.session.timeout.ms": int(45_000, 1),
  "group.share.partition.max.record.locks": int(2000, 100, 10_000),
  "group.share.record.lock.duration.ms": int(30_000, 1000, 3_600_000),
  "group.share.session.timeout.ms": GROUP_CONFIGS["share.session.timeout.ms"][0],
  "max.incremental.fetch.session.cache.slots": int(1000, 0),
  "num.partitions": int(1, 1),
  "offset.metadata.max.bytes": int(4096, 0),
  "offsets.topic.num.partitions": int(50, 1, 10_000),
  "offsets.topic.replication.factor": int(3, 1),
  "socket.request.max.bytes": int(104_857_600, 1),
  "transaction.max.timeout.ms": int(900_000, 1),
  "transaction.state.log.num.partitions": int(50, 1, 10_000),
  "transaction.state.log.replication.factor": int(3, 1),
};

export type TopicConfigName = keyof typeof TOPIC_CONFIGS;
export type GroupConfigName = keyof typeof GROUP_CONFIGS;
export type StaticConfigName = keyof typeof STATIC_CONFIGS;

export type Definitions = ReadonlyMap<string, Inheriting>;

export const TOPIC_DEFINITIONS: Definitions = new Map(Object.entries(TOPIC_CONFIGS));
export const GROUP_DEFINITIONS: Definitions = new Map(Object.entries(GROUP_CONFIGS));
export const BROKER_DEFINITIONS: Definitions = new Map([
  ...Object.entries(STATIC_CONFIGS).map(([name, definition]) => [name, [definition, name]] as const),
  ...[...TOPIC_DEFINITIONS.values()].flatMap(([definition, name]) =>
    name ? [[name, [definition, name]] as const] : [],
  ),
]);

export function isStatic(brokerName: string): brokerName is StaticConfigName {
  return Object.hasOwn(STATIC_CONFIGS, brokerName);
}
