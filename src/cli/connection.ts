import type { ClientConfig } from "../common/config/client-config.ts";
import { overlay } from "../common/config/user-config.ts";
import { captureOf } from "./capture-flag.ts";
import { type Flag, type FlagValues, usageError } from "./flags.ts";
import { kerberosSettingsFor } from "./kerberos.ts";
import { parsePairs, readClientConfigFile } from "./properties.ts";
import { stderrLogger } from "./stderr.ts";

/** The flags of every command that connects to a cluster. A command may add older spellings of its own. */
export const CONNECTION_FLAGS = {
  "bootstrap-server": { value: "host:port", formerly: "broker-list", help: "Where to find the cluster. Required" },
  "command-config": { value: "file", help: "A file of client settings" },
  "command-property": { value: "key=value", repeats: true, help: "A client setting; it overrides the file" },
  capture: { value: "file", help: "Record the conversation with the brokers, for decode, report or Wireshark" },
  redact: { help: "Blank keys, values and header values in the capture" },
} as const satisfies Record<string, Flag>;

type ConnectionFlags = FlagValues<typeof CONNECTION_FLAGS>;

export function bootstrapServersOf({ "bootstrap-server": servers }: ConnectionFlags): string {
  if (servers === undefined) throw usageError("--bootstrap-server is required, such as localhost:9092.");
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
  const cluster = { "bootstrap.servers": bootstrapServersOf(flags) };
  const fromFile = readClientConfigFile(flags["command-config"]);
  const fromFlags = parsePairs("--command-property", flags["command-property"]);
  const config = overlay(defaults, fromFile, fromFlags, overrides, cluster) as typeof cluster;
  return {
    ...config,
    ...kerberosSettingsFor(config),
    logger: stderrLogger,
    capture: captureOf(flags),
  };
}
