import type { ClientConfig } from "../../common/config/client-config.ts";
import {
  invalidConfig,
  type Numeric,
  oneOf,
  optionalName,
  resolveSettings,
  type Setting,
  type Settings,
} from "../../common/config/settings.ts";
import type { UserConfig } from "../../common/config/user-config.ts";
import { type ConsumerConfig, consumerSettings } from "../config.ts";
import type { Deserializer } from "../deserializers.ts";

type SharedKey =
  | "key.deserializer"
  | "value.deserializer"
  | "fetch.min.bytes"
  | "fetch.max.wait.ms"
  | "fetch.max.bytes"
  | "max.partition.fetch.bytes"
  | "fetch.buffer.max.bytes"
  | "batch.decompressed.max.bytes"
  | "check.crcs"
  | "client.rack"
  | "allow.auto.create.topics"
  | "interceptors";

/** Kafka's own property names. Where a group starts, its isolation level and its locks are settings of the group. */
export interface ShareConsumerConfig<Key extends Deserializer = Deserializer, Value extends Deserializer = Deserializer>
  extends ClientConfig,
    Pick<ConsumerConfig<Key, Value>, SharedKey> {
  /** The share group to join. */
  "group.id": string;
  /** With `"explicit"`, each record of `poll` or `for await` needs a call of `acknowledge`. @default "implicit" */
  "share.acknowledgement.mode"?: "implicit" | "explicit";
  /**
   * `"batch_optimized"` lets a broker give whole batches, and so more records than were asked for. It is the default
   * for `poll`. `run` and `for await` use `"record_limit"`, unless they would start whole batches at once.
   */
  "share.acquire.mode"?: "batch_optimized" | "record_limit";
  /** How many records one fetch or one `poll` asks for. @default 500 */
  "max.poll.records"?: Numeric;
  /** How long the caller may work before its locks are no longer renewed, and it leaves the group. @default 300000 */
  "max.poll.interval.ms"?: Numeric;
}

export type AcquireMode = NonNullable<ShareConsumerConfig["share.acquire.mode"]>;

const acquireMode: Setting<AcquireMode | null> = { ...oneOf("batch_optimized", "record_limit"), default: null };

const table = {
  ...consumerSettings,
  "group.id": { ...optionalName, default: undefined } as Setting<string>,
  "share.acknowledgement.mode": oneOf("implicit", "explicit"),
  "share.acquire.mode": acquireMode,
};

export type ShareSettings = Settings<typeof table>;

const ofTheGroup = (key: string) =>
  `Set "${key}" on the group, with AdminClient's incrementalAlterConfigs or the configs command.`;
const NO_OFFSETS = 'It acknowledges records, and commits no offsets: see "share.acknowledgement.mode".';
const BROKER_ASSIGNS = "A share group has one protocol, in which the broker assigns the partitions.";

const GROUP_CONFIGS = [
  "share.auto.offset.reset",
  "share.isolation.level",
  "share.session.timeout.ms",
  "share.heartbeat.interval.ms",
  "share.assignment.interval.ms",
  "share.delivery.count.limit",
  "share.record.lock.duration.ms",
  "share.partition.max.record.locks",
  "share.renew.acknowledge.enable",
];

const REFUSED: Record<string, string> = {
  "auto.offset.reset": ofTheGroup("share.auto.offset.reset"),
  "auto.offset.reset.out.of.range": ofTheGroup("share.auto.offset.reset"),
  "auto.offset.reset.new.partitions": ofTheGroup("share.auto.offset.reset"),
  "isolation.level": ofTheGroup("share.isolation.level"),
  "session.timeout.ms": ofTheGroup("share.session.timeout.ms"),
  "heartbeat.interval.ms": ofTheGroup("share.heartbeat.interval.ms"),
  // Not auto.commit.interval.ms: it promises nothing, and the in-memory Kafka's `config` gives it to every client.
  "enable.auto.commit": NO_OFFSETS,
  "group.instance.id": "A share group has no static members.",
  "group.protocol": BROKER_ASSIGNS,
  "group.remote.assignor": BROKER_ASSIGNS,
  "partition.assignment.strategy": BROKER_ASSIGNS,
  ...Object.fromEntries(GROUP_CONFIGS.map((key) => [key, ofTheGroup(key)])),
};

let consumersMade = 0;

export function resolveShareSettings(config: object): ShareSettings {
  return resolveSettings(table, config, complete);
}

function complete(settings: ShareSettings, given: UserConfig): ShareSettings {
  for (const [key, advice] of Object.entries(REFUSED))
    if (given.has(key)) throw invalidConfig(`A share consumer has no setting "${key}". ${advice}`);
  return {
    ...settings,
    "client.id": settings["client.id"] || `share-consumer-${settings["group.id"]}-${++consumersMade}`,
  };
}
