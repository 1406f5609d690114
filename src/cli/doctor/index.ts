import { lookup } from "node:dns/promises";
import { platform } from "#platform";
import { Cluster } from "../../cluster/cluster.ts";
import { clientSettings } from "../../common/config/client-config.ts";
import { resolveSettings } from "../../common/config/settings.ts";
import { settingText } from "../../common/config/user-config.ts";
import { Context } from "../../common/context.ts";
import { counted, printable } from "../../common/text.ts";
import { defineCommand } from "../command.ts";
import { CONNECTION_FLAGS, clientConfig } from "../connection.ts";
import { type Flag, type FlagValues, parseInt32, usageError } from "../flags.ts";
import { jsonLine, printLines } from "../print.ts";
import type { DoctorContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { runChecks } from "./run-checks.ts";

const DEFAULT_TIMEOUT_MS = 5000;

const FLAGS = {
  ...CONNECTION_FLAGS,
  group: { value: "id", help: "Also check this group's coordinator. By default, that of the settings' group.id" },
  topic: { value: "name", repeats: true, help: "Also check this topic's leaders, replicas and ACLs" },
  timeout: { value: "ms", help: `How long to wait for any one answer; ${DEFAULT_TIMEOUT_MS} by default` },
  json: { help: "Print each finding as a JSON object on a line" },
} as const satisfies Record<string, Flag>;

const FOOTER = `It checks DNS, TCP, TLS, the login, versions, every listener, __consumer_offsets, open transactions and whether
share groups can work, and says what to change.
Run it where the client runs. The exit status is 1 if there is a problem.

Examples:
  kafka-wire doctor --bootstrap-server localhost:9092
  kafka-wire doctor --bootstrap-server localhost:9092 --group billing --topic orders`;

/** The network layer's warnings are not logged, because the findings report the same problems. */
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

export const doctor = defineCommand(
  { usage: "doctor --bootstrap-server <host:port> [flags]", flags: FLAGS, footer: FOOTER },
  async (flags) => {
    const context = contextOf(flags);
    const all: Finding[] = [];
    try {
      for await (const findings of runChecks(context)) {
        all.push(...findings);
        await printLines(flags.json ? findings.map(jsonLine) : findings.flatMap(linesOf));
      }
    } finally {
      context.cluster.close();
    }
    const count = (wanted: Finding["status"]) => all.filter(({ status }) => status === wanted).length;
    if (!flags.json) await printLines(["", summary(count("problem"), count("warning"))]);
    return count("problem") > 0 ? 1 : 0;
  },
);

function contextOf(flags: FlagValues<typeof FLAGS>): DoctorContext {
  const timeoutMs = flags.timeout === undefined ? DEFAULT_TIMEOUT_MS : parseInt32("--timeout", flags.timeout, 1);
  if (flags.group?.trim() === "") throw usageError("--group is empty, and no consumer takes an empty group.id.");
  const config = clientConfig(
    flags,
    { "client.id": "kafka-wire-doctor" },
    {
      "request.timeout.ms": timeoutMs,
      "socket.connection.setup.timeout.ms": timeoutMs,
      "socket.connection.setup.timeout.max.ms": timeoutMs,
    },
  );
  // The file may be an application's own config, so keys that do not concern the connection are ignored.
  const settings = resolveSettings(clientSettings, { ...config, logger: SILENT });
  const setting = (key: string) => settingText(config, key) || undefined;
  return {
    cluster: new Cluster(new Context(settings, platform), false),
    resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
    timeoutMs,
    groupId: flags.group ?? setting("group.id"),
    groupProtocol: setting("group.protocol")?.toLowerCase(),
    topics: [...new Set(flags.topic)],
  };
}

function linesOf({ check, status, message, fix }: Finding): string[] {
  const label = `${(status === "problem" ? "PROBLEM" : status).padEnd(8)} ${check.padEnd(14)}`;
  const lines = [`${label} ${printable(message)}`];
  return fix === null ? lines : [...lines, `${" ".repeat(label.length)} Fix: ${printable(fix)}`];
}

function summary(problems: number, warnings: number): string {
  const found = problems === 0 ? "No problems found" : `${counted(problems, "problem")} found`;
  return `${found}${warnings === 0 ? "" : `, and ${counted(warnings, "warning")}`}.`;
}
