import type { ClientConfig } from "../common/config/client-config.ts";
import { overlay, settingText } from "../common/config/user-config.ts";
import { captureOf } from "./capture-flag.ts";
import { environmentServers, SERVERS_VARIABLE } from "./environment.ts";
import { type Flag, type FlagValues, usageError } from "./flags.ts";
import { kerberosSettingsFor } from "./kerberos.ts";
import { parsePairs, readClientConfigFile } from "./properties.ts";
import { stderrLogger } from "./stderr.ts";

/** The flags of every command that connects to a cluster. A command may add older spellings of its own. */
export const CONNECTION_FLAGS = {
  "bootstrap-server": { value: "host:port", formerly: "broker-list", help: `The cluster, or set ${SERVERS_VARIABLE}` },
  "command-config": { value: "file", help: "A file of client settings" },
  "command-property": { value: "key=value", repeats: true, help: "A client setting; it overrides the file" },
  capture: { value: "file", help: "Record the conversation with the brokers, for decode, report or Wireshark" },
  redact: { help: "Blank keys, values and header values in the capture" },
} as const satisfies Record<string, Flag>;

type ConnectionFlags = FlagValues<typeof CONNECTION_FLAGS>;

/** The flag overrides `settings`, which override the environment. */
export function bootstrapServersOf(flags: ConnectionFlags, settings: object): string {
  const servers = flags["bootstrap-server"] ?? (settingText(settings, "bootstrap.servers") || environmentServers());
  if (servers === undefined) {
    throw usageError(
      "--bootstrap-server is required, such as localhost:9092. " +
        `Or put bootstrap.servers in the --command-config file, or set ${SERVERS_VARIABLE}.`,
    );
  }
  return servers;
}

/**
 * The configuration of a command's client, which the client's constructor checks. Each of these overrides those before
 * it: `defaults`, the file, `--command-property`, `overrides`.
 */
export function clientConfig(
  flags: ConnectionFlags,
  defaults: Record<string, string | number> = {},
  overrides: Record<string, string | number> = {},
): ClientConfig & Record<string, unknown> {
  const fromFile = readClientConfigFile(flags["command-config"]);
  const fromFlags = parsePairs("--command-property", flags["command-property"]);
  const settings = overlay(defaults, fromFile, fromFlags, overrides);
  const config = overlay(settings, { "bootstrap.servers": bootstrapServersOf(flags, settings) }) as {
    "bootstrap.servers": string;
  };
  return {
    ...config,
    ...kerberosSettingsFor(config),
    logger: stderrLogger,
    capture: captureOf(flags),
  };
}
