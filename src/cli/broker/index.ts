import { InMemoryKafka } from "../../testing/in-memory-kafka.ts";
import { defineCommand } from "../command.ts";
import { CONNECTION_FLAGS } from "../connection.ts";
import { LISTEN_FLAGS, listenOptionsOf, serveUntilSignal } from "../debug/serving.ts";
import { type Flag, parseInt32, parseInteger, usageError } from "../flags.ts";
import { parsePairs } from "../properties.ts";
import { stderrLogger } from "../stderr.ts";
import { CapturedSockets } from "./captured-sockets.ts";

const FLAGS = {
  listen: LISTEN_FLAGS.listen,
  "advertised-host": LISTEN_FLAGS["advertised-host"],
  brokers: { value: "count", help: "How many brokers; 1 by default. They take the ports from --listen on" },
  topic: { value: "name[:partitions]", repeats: true, help: "A topic to start with" },
  "broker-config": { value: "key=value", repeats: true, help: "A config of the brokers, such as num.partitions=3" },
  "max-bytes": { value: "bytes", help: "Refuse writes once the logs take this much memory; 268435456 by default" },
  capture: { value: "file", help: "Record every client's conversation, for decode, report or Wireshark" },
  redact: CONNECTION_FLAGS.redact,
} as const satisfies Record<string, Flag>;

const FOOTER = `It is a test double: it keeps nothing, and has no TLS, SASL or ACLs. It runs until SIGINT or SIGTERM.

Examples:
  kafka-wire broker --listen 19092
  kafka-wire broker --listen 19092 --brokers 3 --topic orders:6 --capture orders.pcapng`;

export const broker = defineCommand(
  { usage: "broker --listen <port>", flags: FLAGS, footer: FOOTER },
  async (flags) => {
    const { host, port, advertisedHost } = listenOptionsOf(flags);
    if (flags.redact && flags.capture === undefined) throw usageError("--redact needs --capture <file>.");
    const kafka = new InMemoryKafka({
      brokers: flags.brokers === undefined ? undefined : parseInt32("--brokers", flags.brokers, 1),
      brokerConfigs: parsePairs("--broker-config", flags["broker-config"]),
      maxBytes: flags["max-bytes"] === undefined ? undefined : parseInteger("--max-bytes", flags["max-bytes"]),
      logger: stderrLogger,
    });
    for (const topic of flags.topic ?? []) {
      const [, name = "", count] = /^([^:]*)(?::(.*))?$/s.exec(topic) ?? [];
      kafka.createTopic(name, count === undefined ? {} : parseInt32("The partition count of --topic", count, 1));
    }
    // The file is created once the ports are open, so that a command that is refused touches no file.
    let capture: CapturedSockets | undefined;
    const close = () => kafka.close().then(() => capture?.close());
    const bootstrapServers = await kafka.listen(
      { host, port, advertisedHost },
      (socket, address) => capture?.tap(socket, address) ?? socket,
    );
    try {
      if (flags.capture !== undefined) capture = new CapturedSockets(flags.capture, flags.redact);
    } catch (error) {
      await close();
      throw error;
    }
    await serveUntilSignal({ bootstrapServers, close, [Symbol.asyncDispose]: close });
    return 0;
  },
);
