import { eachStruct } from "./fields.ts";

/** The last word of the name of a config whose value is a quantity. */
const QUANTITY_NAME =
  /[._](?:ms|seconds|minutes|hours|bytes|size|messages|records|requests|connections|threads|fetchers|partitions|replicas|factor|ratio|rate|level|count|limit|percentage)$/;
const NUMBER = /^-?\d+(?:\.\d+)?(?:E-?\d+)?$/;

/** Kafka's own configs whose values are keywords, ids or addresses. */
const HARMLESS_NAMES = new Set([
  "advertised.listeners",
  "broker.id",
  "broker.rack",
  "cleanup.policy",
  "compression.type",
  "follower.replication.throttled.replicas",
  "group.coordinator.rebalance.protocols",
  "inter.broker.listener.name",
  "inter.broker.protocol.version",
  "leader.replication.throttled.replicas",
  "listener.security.protocol.map",
  "listeners",
  "log.cleanup.policy",
  "log.message.format.version",
  "log.message.timestamp.type",
  "message.format.version",
  "message.timestamp.type",
  "node.id",
  "process.roles",
  "share.auto.offset.reset",
  "share.isolation.level",
]);

interface Config {
  value: string;
}

/** A secret may have any name, since plugins and new releases add configs. So a value is kept only if it is known. */
function isHarmless(name: string, value: string): boolean {
  return (
    HARMLESS_NAMES.has(name) || /^(?:true|false|)$/.test(value) || (QUANTITY_NAME.test(name) && NUMBER.test(value))
  );
}

/** The configs and synonyms in a body whose values may be secrets. */
export function secretConfigsIn(body: object): Config[] {
  const configs: Config[] = [];
  eachStruct(body, (struct, field) => {
    // A Streams topology calls the name of a config its key.
    const { value, [field === "topicConfigs" ? "key" : "name"]: name } = struct;
    if (typeof name !== "string" || typeof value !== "string" || isHarmless(name, value)) return;
    configs.push(struct as unknown as Config);
  });
  return configs;
}
