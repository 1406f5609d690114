import { CONNECTION_FLAGS } from "../connection.ts";
import type { Flag, FlagValues } from "../flags.ts";

export const FLAGS = {
  "bootstrap-server": CONNECTION_FLAGS["bootstrap-server"],
  topic: { value: "name", help: "The topic to write to. Required" },
  json: { help: "Each line is a whole record, as consume --json prints it" },
  "reader-property": { value: "key=value", repeats: true, formerly: "property", help: "Such as parse.key=true" },
  "reader-config": { value: "file", help: "A file of reader properties" },
  "line-reader": { value: "class" },
  sync: { help: "Wait for each record, and stop at the first that fails" },
  "compression-codec": { value: "codec", optional: true, help: "none, gzip, snappy, lz4 or zstd; with no value, gzip" },
  "command-property": { ...CONNECTION_FLAGS["command-property"], formerly: "producer-property" },
  "command-config": { ...CONNECTION_FLAGS["command-config"], formerly: "producer.config" },
  capture: CONNECTION_FLAGS.capture,
  redact: CONNECTION_FLAGS.redact,
  "request-required-acks": { value: "acks", help: "Sets acks: 0, 1 or all (all)" },
  timeout: { value: "ms", help: "Sets linger.ms (1000)" },
  "batch-size": { value: "bytes", help: "Sets batch.size (16384)" },
  "max-partition-memory-bytes": { value: "bytes" },
  "max-memory-bytes": { value: "bytes", help: "Sets buffer.memory (33554432)" },
  "max-block-ms": { value: "ms", help: "Sets max.block.ms (60000)" },
  "request-timeout-ms": { value: "ms", help: "Sets request.timeout.ms (1500)" },
  "message-send-max-retries": { value: "n", help: "Sets retries (3)" },
  "retry-backoff-ms": { value: "ms", help: "Sets retry.backoff.ms (100)" },
  "metadata-expiry-ms": { value: "ms", help: "Sets metadata.max.age.ms (300000)" },
  "socket-buffer-size": { value: "bytes", help: "Has no effect" },
  "new-producer": {},
} as const satisfies Record<string, Flag>;

export type ProduceFlags = FlagValues<typeof FLAGS>;

export const FOOTER = `Reader properties: parse.key, key.separator (tab), parse.headers, headers.delimiter (tab), headers.separator (,),
headers.key.separator (:), null.marker, ignore.error. A line is headers, then key, then value.

Examples:
  kafka-wire produce --bootstrap-server localhost:9092 --topic orders < orders.txt
  echo order-1:paid | kafka-wire produce --bootstrap-server localhost:9092 --topic orders \\
    --reader-property parse.key=true --reader-property key.separator=:
  kafka-wire consume --bootstrap-server localhost:9092 --topic orders --until-end --json |
    kafka-wire produce --bootstrap-server localhost:9092 --topic orders-copy --json`;
