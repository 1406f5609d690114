import { startProxy } from "../../debug/serve/proxy.ts";
import { headlineOf } from "../../debug/text/headline.ts";
import type { Exchange, Frame } from "../../debug/wire/frame.ts";
import { summarize } from "../../debug/wire/summary.ts";
import { TopicNames } from "../../debug/wire/topic-names.ts";
import { defineCommand } from "../command.ts";
import { CONNECTION_FLAGS, clientConfig } from "../connection.ts";
import { type Flag, usageError } from "../flags.ts";
import { LISTEN_FLAGS, listenOptionsOf, serveUntilSignal } from "./serving.ts";

const FLAGS = {
  "bootstrap-server": CONNECTION_FLAGS["bootstrap-server"],
  ...LISTEN_FLAGS,
  output: { value: "file", help: "The pcapng file to write. Required" },
  redact: CONNECTION_FLAGS.redact,
  quiet: { help: "Print no line for each exchange" },
  "command-config": { value: "file", help: "A file of client settings, for TLS to the brokers" },
  "command-property": CONNECTION_FLAGS["command-property"],
  "lend-client-certificate": { help: "Let anyone who can reach the proxy use the client certificate" },
} as const satisfies Record<string, Flag>;

const FOOTER = `Point the client at the proxy, in plaintext; it does its own SASL, whose payloads are not recorded.

Examples:
  kafka-wire capture --bootstrap-server localhost:9092 --listen 19092 --output billing.pcapng
  kafka-wire capture --bootstrap-server kafka.example.com:9093 --command-property security.protocol=SSL \\
    --listen 19092 --output billing.pcapng --redact`;

/** Lines are dropped while this much is unread, since the traffic must not wait for a pager. */
const MAX_UNREAD_BYTES = 1024 * 1024;

export const capture = defineCommand(
  { usage: "capture --bootstrap-server <host:port> --listen <port> --output <file>", flags: FLAGS, footer: FOOTER },
  async ({ redact, output, quiet, "lend-client-certificate": lendClientCertificate, ...flags }) => {
    const [config, listen] = [clientConfig(flags), listenOptionsOf(flags)];
    if (output === undefined) throw usageError("--output is required, such as --output billing.pcapng.");
    const names = new TopicNames();
    const stdout = process.stdout.on("error", () => {});
    const listener = {
      onFrame: (frame: Frame) => names.learn(frame),
      onExchange(exchange: Exchange) {
        if (quiet || !stdout.writable || stdout.writableLength > MAX_UNREAD_BYTES) return;
        stdout.write(`${headlineOf(exchange, summarize(exchange, names))}\n`);
      },
    };
    await serveUntilSignal(await startProxy(config, { ...listen, output, redact, lendClientCertificate, listener }));
    return 0;
  },
);
