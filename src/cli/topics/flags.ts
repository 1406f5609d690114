import { CONNECTION_FLAGS } from "../connection.ts";
import type { Flag, FlagValues } from "../flags.ts";

export const FLAGS = {
  ...CONNECTION_FLAGS,
  list: { help: "List topics" },
  describe: { help: "Show topics' settings, and their partitions' leaders and replicas" },
  create: { help: "Create a topic" },
  alter: { help: "Add partitions to topics" },
  delete: { help: "Delete topics, with their records" },
  topic: { value: "name", help: "A topic, a list with commas or a regular expression. For a change, a.b is a name" },
  "topic-id": { value: "id", help: "Describe the topic with this id" },
  partitions: { value: "n", help: "How many to create, or to have after --alter" },
  "replication-factor": { value: "n", help: "How many replicas to create of each" },
  "replica-assignment": { value: "1:2,2:3", help: "The brokers of each partition, from 0 on, its leader first" },
  config: { value: "key=value", repeats: true, help: "A setting of the new topic; repeat it for several" },
  "if-exists": { help: "Succeed if there is no topic to describe, alter or delete" },
  "if-not-exists": { help: "Succeed if the topic to create is there already" },
  "exclude-internal": { help: "List or describe without Kafka's own topics" },
  "under-replicated-partitions": { help: "Describe only partitions with a replica that is out of sync" },
  "unavailable-partitions": { help: "Only those with no leader" },
  "under-min-isr-partitions": { help: "Only those with fewer in sync than min.insync.replicas" },
  "at-min-isr-partitions": { help: "Only those with just that many" },
  "topics-with-overrides": { help: "Only topics with a setting that is not the default" },
  json: { help: "Print one JSON object for each topic" },
  "partition-size-limit-per-response": { value: "n" },
  "delete-config": { value: "key", repeats: true },
  force: {},
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

export const RETIRED = { "disable-rack-aware": "to place replicas yourself, use --replica-assignment" };

export const FOOTER = `Examples, each after "kafka-wire topics --bootstrap-server localhost:9092":
  --create --topic orders --partitions 6 --replication-factor 3 --config retention.ms=86400000
  --list
  --describe --topic 'orders.*'
  --describe --under-replicated-partitions
  --alter --topic orders --partitions 12
  --delete --topic orders`;
