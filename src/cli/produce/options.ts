import { clientConfig } from "../connection.ts";
import { parseInteger, usageError } from "../flags.ts";
import { parsePairs, readPropertiesFile } from "../properties.ts";
import { defaultReader } from "./default-reader.ts";
import type { ProduceFlags } from "./flags.ts";
import { jsonReader } from "./json-reader.ts";
import type { LineReader } from "./line-reader.ts";

export interface ProduceOptions {
  topic: string;
  config: ReturnType<typeof clientConfig>;
  read: LineReader;
  sync: boolean;
}

/** The defaults of Kafka's tool that differ from the producer's, and `max.block.ms`, which the command reads itself. */
const DEFAULTS = {
  "client.id": "console-producer",
  "linger.ms": 1000,
  "request.timeout.ms": 1500,
  retries: 3,
  "send.buffer.bytes": 102_400,
  "max.block.ms": 60_000,
};

/** If two flags set the same config, the later one in this list wins. */
const NUMBER_FLAGS = [
  ["timeout", "linger.ms"],
  ["batch-size", "batch.size"],
  ["max-partition-memory-bytes", "batch.size"],
  ["max-memory-bytes", "buffer.memory"],
  ["max-block-ms", "max.block.ms"],
  ["request-timeout-ms", "request.timeout.ms"],
  ["message-send-max-retries", "retries"],
  ["retry-backoff-ms", "retry.backoff.ms"],
  ["metadata-expiry-ms", "metadata.max.age.ms"],
  ["socket-buffer-size", "send.buffer.bytes"],
] as const;

const READER_FLAGS = ["reader-property", "reader-config", "line-reader"] as const;
const READER_CLASS = /^(?:org\.apache\.kafka\.tools\.|kafka\.tools\.(?:ConsoleProducer\$)?)?LineMessageReader$/;

export function resolveOptions(flags: ProduceFlags, warn: (message: string) => void): ProduceOptions {
  if (!flags.topic) throw usageError("Say where to write, with --topic <name>.");
  const overrides: Record<string, string | number> = {
    // An application's config file may name serializers, but the lines are already bytes.
    "key.serializer": "org.apache.kafka.common.serialization.ByteArraySerializer",
    "value.serializer": "org.apache.kafka.common.serialization.ByteArraySerializer",
  };
  for (const [flag, key] of NUMBER_FLAGS) {
    if (flags[flag] !== undefined) overrides[key] = parseInteger(`--${flag}`, flags[flag]);
  }
  if (flags["request-required-acks"] !== undefined) overrides.acks = flags["request-required-acks"];
  if (flags["compression-codec"] !== undefined) overrides["compression.type"] = flags["compression-codec"] || "gzip";
  const config = clientConfig(flags, DEFAULTS, overrides);
  if (config["transactional.id"] !== undefined) {
    throw usageError('This command writes no transactions; remove the setting "transactional.id".');
  }
  return { topic: flags.topic, config, read: chooseReader(flags, warn), sync: flags.sync ?? false };
}

function chooseReader(flags: ProduceFlags, warn: (message: string) => void): LineReader {
  if (flags.json) {
    const other = READER_FLAGS.find((name) => flags[name] !== undefined);
    if (other) throw usageError(`With --json each line names its own fields, so it cannot be given with --${other}.`);
    return jsonReader(warn);
  }
  if (!READER_CLASS.test(flags["line-reader"] ?? "LineMessageReader")) {
    throw usageError(
      "--line-reader takes only LineMessageReader, as no Java class can be loaded here. For another format, have a " +
        "program turn it into the lines of --json.",
    );
  }
  const fromFile = readPropertiesFile(flags["reader-config"]);
  return defaultReader({ ...fromFile, ...parsePairs("--reader-property", flags["reader-property"]) }, warn);
}
