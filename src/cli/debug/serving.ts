import { statSync } from "node:fs";
import { parseAddress } from "../../common/transport.ts";
import type { DebugServer, ListenOptions } from "../../debug/serve/options.ts";
import { type Flag, type FlagValues, usageError } from "../flags.ts";
import { onNextSignal } from "../signals.ts";

export const LISTEN_FLAGS = {
  listen: {
    value: "[host:]port",
    help: "Where clients connect; on loopback unless a host is given. 0 is any free port",
  },
  "broker-ports": {
    value: "first-last",
    help: "The ports for further brokers, such as 19093-19095; by default free ones",
  },
  "advertised-host": { value: "host", help: "What to call this machine to clients that reach it through NAT" },
} as const satisfies Record<string, Flag>;

const MAX_BROKER_PORTS = 500;

export function listenOptionsOf({
  listen,
  "broker-ports": ports,
  "advertised-host": advertisedHost,
}: FlagValues<typeof LISTEN_FLAGS>): ListenOptions {
  if (listen === undefined) throw usageError("--listen is required, such as --listen 19092.");
  const [, host, port] = /^(?:(.*):)?(\d{1,5})$/.exec(listen.trim()) ?? [];
  const address = host ? parseAddress(`${host}:1`) : { host: undefined };
  if (!address || !(Number(port) <= 0xffff))
    throw usageError("--listen takes a port, or host:port such as 0.0.0.0:19092.");
  return { host: address.host, port: Number(port), brokerPorts: ports?.split(",").flatMap(portsIn), advertisedHost };
}

function portsIn(range: string): number[] {
  const [, from, to = from] = /^(\d+)(?:-(\d+))?$/.exec(range.trim()) ?? [];
  const [first, last] = [Number(from), Number(to)];
  if (!(first > 0 && first <= last && last <= 0xffff && last - first < MAX_BROKER_PORTS))
    throw usageError(`--broker-ports takes ports, or ranges of up to ${MAX_BROKER_PORTS}, such as 19093-19095.`);
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

/** Prints the listening address, and serves clients until SIGINT or SIGTERM, which is the normal way to stop. */
export async function serveUntilSignal(server: DebugServer): Promise<void> {
  const signal = new Promise(onNextSignal);
  process.stderr.write(`listening on ${server.bootstrapServers}\n`);
  await signal;
  await server.close();
}

export function isSameFile(...paths: string[]): boolean {
  const [one, other] = paths.map((path) => statSync(path, { throwIfNoEntry: false }));
  return one !== undefined && one.ino === other?.ino && one.dev === other.dev;
}

export function fileOf([path]: string[], command: string): string {
  if (path === undefined) throw usageError(`Give the capture to read: kafka-wire ${command} <file>.`);
  return path;
}
