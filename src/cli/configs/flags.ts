import type { Flag, FlagValues } from "../flags.ts";
import { TOOL_FLAGS } from "../tool.ts";

export const FLAGS = {
  ...TOOL_FLAGS,
  describe: { help: "Show the configs that are set on an entity, or on every one of its type" },
  all: { help: "Also show static configs and defaults" },
  alter: { help: "Change an entity's configs" },
  "add-config": { value: "k=v,k=[a,b]", help: "Configs to set. Brackets hold a value with commas" },
  "add-config-file": {
    value: "file",
    help: "The same from a properties file, which keeps secrets off the command line",
  },
  "delete-config": { value: "k,k", repeats: true, help: "Configs to remove" },
  "entity-type": {
    value: "type",
    repeats: true,
    help: "topics, brokers, broker-loggers, groups, client-metrics, users, clients or ips",
  },
  "entity-name": { value: "name", repeats: true, help: "The entity. users and clients may be given together" },
  "entity-default": { repeats: true, help: "In place of a name: the default of brokers, users, clients or ips" },
  topic: { value: "name" },
  client: { value: "id" },
  user: { value: "name" },
  broker: { value: "id" },
  "broker-logger": { value: "id" },
  ip: { value: "address" },
  "client-metrics": { value: "name" },
  group: { value: "id" },
  "client-defaults": {},
  "user-defaults": {},
  "broker-defaults": {},
  "ip-defaults": {},
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

export const FOOTER = `Short for a type and a name: --topic, --broker, --broker-logger, --group, --client-metrics, --user, --client, --ip.
Short for a type and its default: --broker-defaults, --user-defaults, --client-defaults, --ip-defaults.

Examples, each after "kafka-wire configs --bootstrap-server localhost:9092":
  --describe --topic orders --all
  --alter --topic orders --add-config 'retention.ms=86400000,cleanup.policy=[compact,delete]'
  --alter --user billing --add-config 'SCRAM-SHA-512=[iterations=8192,password=secret]'
  --alter --user billing --client-defaults --add-config producer_byte_rate=1048576`;
