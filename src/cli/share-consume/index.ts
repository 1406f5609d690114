import { KafkaShareConsumer, type ShareConsumerConfig } from "../../index.ts";
import { defineCommand } from "../command.ts";
import { clientConfig } from "../connection.ts";
import { chooseFormatter } from "../consume/choose-formatter.ts";
import { CONSUME } from "../consume/flags.ts";
import { namedGroup } from "../consume/options.ts";
import { runConsole } from "../consume/run-console.ts";
import { atMostOne, required } from "../flag-rules.ts";
import { type Flag, type FlagValues, parseInteger, usageError } from "../flags.ts";
import { parsePairs, readClientConfigFile } from "../properties.ts";
import { printDiagnostic } from "../stderr.ts";
import { ShareLoop } from "./share-loop.ts";

const DEFAULT_GROUP = "console-share-consumer";
/** Kafka's default limit of locks on a partition. Each poll waits for the reader of a pipe, so polls are large. */
const POLL_RECORDS = 2000;
const SHARED = CONSUME.flags;

const FLAGS = {
  "bootstrap-server": SHARED["bootstrap-server"],
  topic: SHARED.topic,
  group: { value: "id", help: `The share group; ${DEFAULT_GROUP} by default` },
  release: { help: "Release each printed record for another delivery, and stop when one comes back" },
  reject: { help: "Reject each printed record: the group never gets it again" },
  "reject-message-on-error": { help: "Reject a record that will not deserialize, and go on" },
  "max-messages": SHARED["max-messages"],
  "timeout-ms": SHARED["timeout-ms"],
  json: SHARED.json,
  formatter: { value: "class", help: "One of Kafka's message formatters, as for consume" },
  "formatter-property": { ...SHARED["formatter-property"], help: "Such as print.delivery=true" },
  "formatter-config": SHARED["formatter-config"],
  "key-deserializer": SHARED["key-deserializer"],
  "value-deserializer": SHARED["value-deserializer"],
  "command-config": { ...SHARED["command-config"], formerly: "consumer-config" },
  "command-property": SHARED["command-property"],
  capture: SHARED.capture,
  redact: SHARED.redact,
  "enable-systest-events": SHARED["enable-systest-events"],
} as const satisfies Record<string, Flag>;

const RESET = "share-groups --reset-offsets --group <id> --topic <name> --to-earliest --execute";

export const shareConsume = defineCommand(
  {
    usage: "share-consume --bootstrap-server <host:port> --topic <name> [flags]",
    flags: FLAGS,
    unsupported: { "from-beginning": `a share group has its own start. Move it with kafka-wire ${RESET}` },
    footer: `A new group starts at the end of the topic. To start at the beginning, first run
  kafka-wire ${RESET}

Example:
  kafka-wire share-consume --bootstrap-server localhost:9092 --topic jobs --group workers --max-messages 1`,
  },
  (flags) => {
    const [maxMessages, timeoutMs] = (["max-messages", "timeout-ms"] as const)
      .map((name) => parseInteger(`--${name}`, flags[name] ?? "-1"))
      .map((limit) => (limit < 0 ? Infinity : limit)) as [number, number];
    const options = {
      topic: required(flags, "topic", "share-consume"),
      type: atMostOne(flags, ["release", "reject"]) ?? ("accept" as const),
      rejectsOnError: flags["reject-message-on-error"] ?? false,
      format: chooseFormatter(flags, printDiagnostic),
      maxMessages,
      timeoutMs,
    };
    // Each record that is acquired uses up one of its deliveries, so take no more than will be printed.
    const defaults = {
      "client.id": DEFAULT_GROUP,
      "max.poll.records": Math.max(1, Math.min(maxMessages, POLL_RECORDS)),
      "share.acquire.mode": "record_limit",
    };
    const config = clientConfig(flags, defaults, {
      "group.id": groupOf(flags),
      "share.acknowledgement.mode": "explicit",
      "key.deserializer": "bytes",
      "value.deserializer": "bytes",
    });
    // The constructor validates the config at run time, so the cast is safe.
    const consumer = new KafkaShareConsumer(config as object as ShareConsumerConfig<"bytes", "bytes">);
    return runConsole({
      consumer,
      commits: options.type !== "release",
      printsSystestEvents: flags["enable-systest-events"] ?? false,
      createLoop: (output, stop) => new ShareLoop(consumer, options, output, stop),
    });
  },
);

function groupOf(flags: FlagValues<typeof FLAGS>): string {
  const fromFlags = parsePairs("--command-property", flags["command-property"]);
  const group = namedGroup(flags.group, readClientConfigFile(flags["command-config"]), fromFlags);
  if (group !== undefined && flags.group === undefined && fromFlags["group.id"] === undefined) {
    // It is most likely an application's group, which would never get the records that are accepted here.
    throw usageError(
      `--command-config names the group "${group}". To take that group's records, add --group ${group}.`,
    );
  }
  return group ?? DEFAULT_GROUP;
}
