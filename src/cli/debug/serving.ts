import { parseAddress } from "../../common/transport.ts";
import type { DebugServer, ListenOptions } from "../../debug/serve/options.ts";
import { type Flag, type FlagValues, usageError } from "../flags.ts";
import { onNextSignal } from "../signals.ts";

export const LISTEN_FLAGS = {
  listen: {
    value: "[host:]port",
    help: "Where clients connect; on loopback unless a host is given. 0 is any free port",
  },
  "advertised-host": { value: "host", help: "What to call this machine to clients that reach it through NAT" },
} as const satisfies Record<string, Flag>;

export function listenOptionsOf({
  listen,
  "advertised-host": advertisedHost,
}: FlagValues<typeof LISTEN_FLAGS>): ListenOptions {
  if (listen === undefined) throw usageError("--listen is required, such as --listen 19092.");
  const [, host, port] = /^(?:(.*):)?(\d{1,5})$/.exec(listen.trim()) ?? [];
  const address = host ? parseAddress(`${host}:1`) : { host: undefined };
  if (!address || !(Number(port) <= 0xffff))
    throw usageError("--listen takes a port, or host:port such as 0.0.0.0:19092.");
  return { host: address.host, port: Number(port), advertisedHost };
}

/** Prints the listening address, and serves clients until SIGINT or SIGTERM, which is the normal way to stop. */
export async function serveUntilSignal(server: DebugServer): Promise<void> {
  const signal = new Promise(onNextSignal);
  process.stderr.write(`listening on ${server.bootstrapServers}\n`);
  await signal;
  await server.close();
}

export function fileOf([path]: string[], command: string): string {
  if (path === undefined) throw usageError(`Give the capture to read: kafka-wire ${command} <file>.`);
  return path;
}
