import { CONNECTION_FLAGS } from "../connection.ts";
import type { Flag, FlagValues } from "../flags.ts";

const FLAGS = {
  "bootstrap-server": CONNECTION_FLAGS["bootstrap-server"],
  topic: { value: "name", help: "The topic to read" },
  include: { value: "regex", formerly: "whitelist", help: "Read every topic whose whole name matches" },
  partition: { value: "n", help: "Read only this partition, in no group" },
  group: { value: "id", help: "Read as a member of this group, and commit what is printed" },
  "from-beginning": { help: "Where nothing is committed, start at the first record, not the end" },
  "from-time": {
    value: "time",
    help: "Likewise, at this time: 2024-01-31T09:30:00Z, epoch milliseconds, or 15m (ago)",
  },
  tail: { value: "n", help: "Start at the last n records of each partition, in no group" },
  key: { value: "text", repeats: true, help: "Print only the records with this key" },
  offset: { value: "n|earliest|latest", help: "Where to start in --partition" },
  "until-end": { help: "Stop at the end offsets seen at the start; by default, start at the beginning" },
  "max-messages": { value: "n", help: "Stop after this many records" },
  "timeout-ms": { value: "ms", help: "Stop when no record has come for this long" },
  "isolation-level": {
    value: "level",
    help: "read_committed (the default), or read_uncommitted for aborted and open transactions too",
  },
  json: { help: "Print each record whole, as one line of JSON" },
  formatter: { value: "class", help: "One of Kafka's message formatters; see below" },
  "formatter-property": { value: "key=value", repeats: true, formerly: "property", help: "Such as print.key=true" },
  "formatter-config": { value: "file", help: "A file of formatter properties" },
  "key-deserializer": { value: "class", help: "One of Kafka's standard deserializers, for keys" },
  "value-deserializer": { value: "class", help: "The same for values" },
  "skip-message-on-error": { help: "Go on after a record that will not deserialize" },
  "command-config": { ...CONNECTION_FLAGS["command-config"], formerly: "consumer.config" },
  "command-property": { ...CONNECTION_FLAGS["command-property"], formerly: "consumer-property" },
  capture: CONNECTION_FLAGS.capture,
  redact: CONNECTION_FLAGS.redact,
  "enable-systest-events": { help: "Print shutdown_complete at the end" },
  "new-consumer": {},
} as const satisfies Record<string, Flag>;

export type ConsumeFlags = FlagValues<typeof FLAGS>;

export const CONSUME = {
  usage: "consume --bootstrap-server <host:port> (--topic <name> | --include <regex>) [flags]",
  flags: FLAGS,
  retired: { blacklist: "use --include with a negative lookahead, such as --include '(?!unwanted$).*'" },
  footer: `Formatters: DefaultMessageFormatter, LoggingMessageFormatter, NoOpMessageFormatter. For __consumer_offsets:
OffsetsMessageFormatter and GroupMetadataMessageFormatter print JSON, or text with GroupMetadataManager$ before them.

Formatter properties: print.timestamp, print.partition, print.offset, print.delivery, print.epoch, print.headers,
print.key, print.value, key.separator, line.separator, headers.separator, null.literal, key.deserializer,
value.deserializer, headers.deserializer.

Examples:
  kafka-wire consume --bootstrap-server localhost:9092 --topic orders --until-end
  kafka-wire consume --bootstrap-server localhost:9092 --topic orders --group billing --from-beginning
  kafka-wire consume --bootstrap-server localhost:9092 --topic orders --from-time 2024-01-31T09:30:00Z --json
  kafka-wire consume --bootstrap-server localhost:9092 --topic orders --key order-1 --tail 1 --until-end
  kafka-wire consume --bootstrap-server localhost:9092 --topic __consumer_offsets --until-end \\
    --formatter 'GroupMetadataManager$OffsetsMessageFormatter'`,
};
