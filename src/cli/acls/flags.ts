import type { Flag, FlagValues } from "../flags.ts";
import { TOOL_FLAGS } from "../tool.ts";

export const FLAGS = {
  ...TOOL_FLAGS,
  list: { help: "List the ACLs of the resources given, or all" },
  add: { help: "Add ACLs" },
  remove: { help: "Remove ACLs; with no principal, all those of the resources. It asks first" },
  topic: { value: "name", repeats: true, help: "A resource, as are the next five. '*' is every one of its type" },
  group: { value: "id", repeats: true, help: "A group" },
  // Kafka's tool ignores a stray argument, and many scripts put the cluster's name here.
  cluster: { value: "kafka-cluster", optional: true, help: "The cluster. The value may be left out" },
  "transactional-id": { value: "id", repeats: true, help: "A transactional id" },
  "delegation-token": { value: "id", repeats: true, help: "A delegation token" },
  "user-principal": { value: "User:name", repeats: true, help: "A user, for whom tokens are made or described" },
  "resource-pattern-type": {
    value: "type",
    help: "literal (the default) or prefixed; to find ACLs, also any or match",
  },
  "allow-principal": { value: "User:name", repeats: true, help: "Whom to allow" },
  "allow-host": { value: "ip", repeats: true, help: "From where; anywhere by default" },
  "deny-principal": { value: "User:name", repeats: true, help: "Whom to deny" },
  "deny-host": { value: "ip", repeats: true, help: "From where; anywhere by default" },
  operation: { value: "name", repeats: true, help: "Such as Read, Write or DescribeConfigs; All by default" },
  producer: { help: "In place of --operation: what a producer needs on --topic and --transactional-id" },
  idempotent: { help: "With --producer: also IdempotentWrite on the cluster" },
  consumer: { help: "In place of --operation: what a consumer needs on --topic and --group" },
  principal: { value: "User:name", repeats: true, help: "List only this principal's ACLs" },
  force: { help: "Do not ask, and add a principal that looks mistyped" },
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

const CHANGES = ["add", "remove"];

export const ACTIONS_BY_FLAG = {
  "allow-principal": CHANGES,
  "allow-host": CHANGES,
  "deny-principal": CHANGES,
  "deny-host": CHANGES,
  producer: CHANGES,
  idempotent: CHANGES,
  consumer: CHANGES,
  principal: ["list"],
};

export const FOOTER = `Examples, each after "kafka-wire acls --bootstrap-server localhost:9092":
  --add --allow-principal User:billing --consumer --topic orders --group billing
  --list --topic orders --resource-pattern-type match
  --remove --allow-principal User:billing --operation Read --topic orders --force`;
