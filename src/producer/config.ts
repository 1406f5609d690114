import type { Cluster } from "../cluster/cluster.ts";
import { type Interceptor, interceptorsSetting } from "../cluster/interceptor.ts";
import { type ClientConfig, clientSettings } from "../common/config/client-config.ts";
import {
  boolean,
  type Flag,
  INT32_MAX,
  integer,
  invalidConfig,
  long,
  type Numeric,
  oneOf,
  optionalName,
  resolveSettings,
  type Setting,
  type Settings,
  type SettingsOf,
  withZeroAs,
} from "../common/config/settings.ts";
import type { UserConfig } from "../common/config/user-config.ts";
import { type Partitioner, type PartitionerName, partitionerSetting } from "./partitioners.ts";
import { type Serializer, serializerSetting } from "./serializers.ts";

/** Kafka's own property names, with Java's defaults. */
export interface ProducerConfig<Key extends Serializer = Serializer, Value extends Serializer = Serializer>
  extends ClientConfig {
  /** Who must have a record before its send resolves: all in-sync replicas, the leader, or no one. @default "all" */
  acks?: "all" | -1 | 0 | 1 | "-1" | "0" | "1";
  /** Whether retries keep their order and make no duplicates. True unless `acks` or `retries` rules it out. */
  "enable.idempotence"?: Flag;
  /**
   * How long a batch waits for more records. If it is not set, a batch leaves at once when its broker is idle, and
   * otherwise when the broker answers, or after 5 ms.
   */
  "linger.ms"?: Numeric;
  /** The size, before compression, at which a batch leaves without waiting. @default 16384 */
  "batch.size"?: Numeric;
  /**
   * How large a batch may grow while much is waiting for the brokers. It is `batch.size` if that is set, or
   * idempotence is off. @default 262144
   */
  "batch.max.size"?: Numeric;
  /** How many bytes of records may wait for their acknowledgement. @default 33554432 */
  "buffer.memory"?: Numeric;
  /**
   * How long a send may wait, with no progress, for its topic, its serializer or room in the buffer; and how long a
   * transaction's call may take. @default 60000
   */
  "max.block.ms"?: Numeric;
  /** How long a record may take from the buffer to its acknowledgement, retries included. @default 120000 */
  "delivery.timeout.ms"?: Numeric;
  /** How many times a batch may be sent again. `delivery.timeout.ms` is the better limit. @default 2147483647 */
  retries?: Numeric;
  /** The most bytes of batches in one request, and so the largest record. @default 1048576 */
  "max.request.size"?: Numeric;
  /** How many requests one broker may have unanswered. Idempotence allows 5 at most. @default 5 */
  "max.in.flight.requests.per.connection"?: Numeric;
  /** How batches are compressed. `"zstd"` needs Node 22.15 or later. @default "none" */
  "compression.type"?: "none" | "gzip" | "snappy" | "lz4" | "zstd";
  /** zlib's level, from 1 to 9. With -1, a faster compressor is used, whose output is a little larger than level 6's. @default -1 */
  "compression.gzip.level"?: Numeric;
  /** From -131072 to 22. @default 3 */
  "compression.zstd.level"?: Numeric;
  /** librdkafka's level for whichever codec is used, unless that codec's own key is set. @default -1 */
  "compression.level"?: Numeric;
  /** Turns a record's key into bytes. By default, a string or a `Uint8Array` is accepted. */
  "key.serializer"?: Key;
  /** Turns a record's value into bytes. By default, a string or a `Uint8Array` is accepted. */
  "value.serializer"?: Value;
  /** Chooses the partition of a record that names none. @default "murmur2" */
  "partitioner.class"?: PartitionerName | Partitioner | null;
  /** Whether records with a key are spread like those without. @default false */
  "partitioner.ignore.keys"?: Flag;
  /** Whether records without a key prefer partitions whose leaders keep up. @default true */
  "partitioner.adaptive.partitioning.enable"?: Flag;
  /** Makes the producer transactional. A later producer with the same id fences this one. */
  "transactional.id"?: string | null;
  /** How long a transaction may stay open before its coordinator aborts it. @default 60000 */
  "transaction.timeout.ms"?: Numeric;
  /** Code that runs around each send, such as `openTelemetry(api)` of `kafka-wire/opentelemetry`. */
  interceptors?: readonly Interceptor[];
}

/** To detect duplicates, a broker remembers this many batches for each producer and partition. */
const MAX_IDEMPOTENT_IN_FLIGHT = 5;
const DEFAULT_DELIVERY_TIMEOUT_MS = 120_000;

const acksNumber = integer(-1, -1, 1);
const gzipLevel = integer(-1, -1, 9);

const table = {
  ...clientSettings,
  acks: {
    ...acksNumber,
    accepts: '"all", -1, 0 or 1',
    parse: (value) => acksNumber.parse(typeof value === "string" && value.toLowerCase() === "all" ? -1 : value),
  } as Setting<number>,
  "enable.idempotence": boolean(null),
  "linger.ms": { ...long(0), default: null } as Setting<number | null>,
  "batch.size": integer(16_384),
  "batch.max.size": integer(262_144),
  "buffer.memory": long(32 * 1024 * 1024, 1),
  "max.block.ms": long(60_000),
  "delivery.timeout.ms": withZeroAs(INT32_MAX, integer(DEFAULT_DELIVERY_TIMEOUT_MS)),
  retries: integer(INT32_MAX),
  "max.request.size": integer(1024 * 1024, 1),
  "max.in.flight.requests.per.connection": integer(MAX_IDEMPOTENT_IN_FLIGHT, 1),
  "compression.type": oneOf("none", "gzip", "snappy", "lz4", "zstd"),
  "compression.gzip.level": {
    ...gzipLevel,
    accepts: "a whole number from 1 to 9, or -1",
    parse: (value) => gzipLevel.parse(value) || undefined,
  } as Setting<number>,
  "compression.zstd.level": integer(3, -131_072, 22),
  "compression.level": integer(-1, -1, 12),
  "key.serializer": serializerSetting,
  "value.serializer": serializerSetting,
  "partitioner.class": partitionerSetting,
  "partitioner.ignore.keys": boolean(false),
  "partitioner.adaptive.partitioning.enable": boolean(true),
  "transactional.id": optionalName,
  "transaction.timeout.ms": integer(60_000, 1),
  interceptors: interceptorsSetting,
} satisfies SettingsOf<ProducerConfig>;

export type ProducerSettings = Settings<typeof table>;
export type ProducerCluster = Cluster<ProducerSettings>;

let producersCreated = 0;

export function resolveProducerSettings(config: object): ProducerSettings {
  return resolveSettings(table, config, complete);
}

function complete(settings: ProducerSettings, given: UserConfig): ProducerSettings {
  const lingerMs = settings["linger.ms"] ?? 0;
  const leastTimeout = lingerMs + settings["request.timeout.ms"];
  const isSet = (key: keyof ProducerSettings) => given.has(key);
  // This rule is Java's. librdkafka has none, so a file with its name for either timeout is not held to it.
  const hasJavaName = (key: keyof ProducerSettings) => given.entriesFor(key).some(({ name }) => name === key);
  const setsBothTimeouts = hasJavaName("delivery.timeout.ms") && hasJavaName("request.timeout.ms");
  if (settings["delivery.timeout.ms"] < leastTimeout && setsBothTimeouts) {
    throw invalidConfig('"delivery.timeout.ms" must be at least "linger.ms" plus "request.timeout.ms".');
  }
  if (settings["delivery.timeout.ms"] <= lingerMs && isSet("delivery.timeout.ms")) {
    throw invalidConfig('"delivery.timeout.ms" must be more than "linger.ms".');
  }
  const idempotent = isIdempotent(settings);
  const level = settings["compression.level"];
  return {
    ...settings,
    // In librdkafka, -1 is the codec's default, and a level above the codec's highest is the highest.
    ...(level >= 0 &&
      !isSet("compression.gzip.level") && { "compression.gzip.level": Math.min(Math.max(level, 1), 9) }),
    ...(level > 0 && !isSet("compression.zstd.level") && { "compression.zstd.level": level }),
    "client.id": settings["client.id"] || `producer-${settings["transactional.id"] ?? ++producersCreated}`,
    "enable.idempotence": idempotent,
    // Growth needs idempotence. Otherwise a batch that is too large is overtaken by the next, or lost with `acks` 0.
    "batch.max.size":
      settings[isSet("batch.max.size") || (idempotent && !isSet("batch.size")) ? "batch.max.size" : "batch.size"],
    "delivery.timeout.ms": isSet("delivery.timeout.ms")
      ? settings["delivery.timeout.ms"]
      : Math.max(DEFAULT_DELIVERY_TIMEOUT_MS, leastTimeout),
  };
}

/** As in Java, a conflicting setting turns idempotence off, unless the user has asked for idempotence. */
function isIdempotent(settings: ProducerSettings): boolean {
  const wanted = settings["enable.idempotence"];
  const needs = (wanted === false && '"enable.idempotence"') || conflictWithIdempotence(settings);
  if (needs && settings["transactional.id"] !== null) throw invalidConfig(`"transactional.id" needs ${needs}.`);
  if (needs && wanted) throw invalidConfig(`"enable.idempotence" needs ${needs}.`);
  if (!needs && settings["max.in.flight.requests.per.connection"] > MAX_IDEMPOTENT_IN_FLIGHT) {
    throw invalidConfig(
      `"max.in.flight.requests.per.connection" must be at most ${MAX_IDEMPOTENT_IN_FLIGHT}, ` +
        'unless "enable.idempotence" is false.',
    );
  }
  return !needs;
}

function conflictWithIdempotence({ acks, retries }: ProducerSettings): string | undefined {
  if (acks !== -1) return '"acks" to be "all"';
  return retries === 0 ? '"retries" to be more than 0' : undefined;
}
