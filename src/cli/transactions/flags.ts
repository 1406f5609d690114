import type { Flag, FlagValues } from "../flags.ts";
import { TOOL_FLAGS } from "../tool.ts";

export const FLAGS = {
  ...TOOL_FLAGS,
  "duration-filter": { value: "ms", help: "List only transactions that have run for longer than this" },
  "transactional-id-pattern": { value: "regex", help: "List only ids that match; the brokers read it as RE2/J" },
  "transactional-id": { value: "id", formerly: "transactionalId", help: "The id to describe or terminate" },
  topic: { value: "name", help: "The topic" },
  partition: { value: "n", help: "Its partition" },
  "broker-id": { value: "id", help: "Ask this broker about its replicas, in place of the leaders" },
  "max-transaction-timeout": { value: "minutes", help: "Find only what has been idle for longer; 15 by default" },
  "start-offset": { value: "n", help: "Abort the transaction that starts at this offset" },
  "producer-id": { value: "n", help: "Before Kafka 3.0, name it by this and the next two flags" },
  "producer-epoch": { value: "n", help: "The producer's epoch" },
  "coordinator-epoch": { value: "n", help: "The coordinator's epoch" },
  force: { help: "Abort it even though it is not hanging" },
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

export const ACTIONS_BY_FLAG = {
  "duration-filter": ["list"],
  "transactional-id-pattern": ["list"],
  "transactional-id": ["describe", "forceTerminateTransaction"],
  topic: ["describe-producers", "find-hanging", "abort"],
  partition: ["describe-producers", "find-hanging", "abort"],
  "broker-id": ["describe-producers", "find-hanging"],
  "max-transaction-timeout": ["find-hanging"],
  "start-offset": ["abort"],
  "producer-id": ["abort"],
  "producer-epoch": ["abort"],
  "coordinator-epoch": ["abort"],
  force: ["abort"],
};

export const FOOTER = `The actions, each after "kafka-wire transactions --bootstrap-server localhost:9092":
  list
  describe --transactional-id billing-1
  describe-producers --topic orders --partition 0
  find-hanging --topic orders
  abort --topic orders --partition 0 --start-offset 550
  forceTerminateTransaction --transactional-id billing-1`;
