import { consoleLogger, type Logger } from "../log.ts";
import { type Capture, parseAddress, type Transport } from "../transport.ts";
import type { ProviderConfig } from "./providers.ts";
import { type SecurityConfig, securitySettings } from "./security-config.ts";
import {
  boolean,
  type Flag,
  integer,
  list,
  long,
  type Numeric,
  objectWith,
  oneOf,
  type Settings,
  type SettingsOf,
  withZeroAs,
} from "./settings.ts";

/** The settings that every client has. */
export interface ClientConfig extends SecurityConfig, ProviderConfig {
  /** Where to find the cluster: `host:port`, several with commas, or an array. */
  "bootstrap.servers": string | readonly string[];
  /** The name of this client in the brokers' logs and quotas. */
  "client.id"?: string;
  /** How long a broker may take to answer before its connection is dropped. @default 30000 */
  "request.timeout.ms"?: Numeric;
  /** How long a call may take, retries included, when it is given no timeout. @default 60000 */
  "default.api.timeout.ms"?: Numeric;
  /** How long connecting and agreeing on versions may take. It doubles after each failure. @default 10000 */
  "socket.connection.setup.timeout.ms"?: Numeric;
  /** The maximum that the connection setup timeout grows to. @default 30000 */
  "socket.connection.setup.timeout.max.ms"?: Numeric;
  /** How long an unused connection stays open; -1 or 0 for ever. @default 540000 */
  "connections.max.idle.ms"?: Numeric;
  /** The wait before connecting to a broker again. It doubles after each failure. @default 50 */
  "reconnect.backoff.ms"?: Numeric;
  /** The maximum wait before connecting again. @default 1000 */
  "reconnect.backoff.max.ms"?: Numeric;
  /** The wait before a failed request is sent again. It doubles after each failure. @default 100 */
  "retry.backoff.ms"?: Numeric;
  /** The maximum wait before a retry. @default 1000 */
  "retry.backoff.max.ms"?: Numeric;
  /** Metadata is refreshed at this age, even if nothing seems to have changed. @default 300000 */
  "metadata.max.age.ms"?: Numeric;
  /** How long a topic that is no longer used is remembered. At least 5000. @default 300000 */
  "metadata.max.idle.ms"?: Numeric;
  /** Whether to go back to `bootstrap.servers` when no known broker answers. @default "rebootstrap" */
  "metadata.recovery.strategy"?: "rebootstrap" | "none";
  /** How long metadata may be unobtainable before the client goes back to `bootstrap.servers`. @default 300000 */
  "metadata.recovery.rebootstrap.trigger.ms"?: Numeric;
  /**
   * Whether a new connection must reach the cluster and the broker that were meant (KIP-1242). It has no effect if
   * `metadata.recovery.strategy` is `"none"`. @default true
   */
  "metadata.cluster.check.enable"?: Flag;
  /** Receives log messages. By default, warnings and errors go to `console`. */
  logger?: Logger;
  /** Used instead of the runtime's sockets. */
  transport?: Transport;
  /** Records every frame, above TLS. `createCapture` of `kafka-wire/debug` makes one. */
  capture?: Capture;
}

export const clientSettings = {
  "bootstrap.servers": list("host:port, or several with commas", (item) =>
    typeof item === "string" ? parseAddress(item) : undefined,
  ),
  "client.id": {
    accepts: "a string of at most 10,000 characters",
    default: "",
    parse: (value) => (typeof value === "string" && value.length <= 10_000 ? value : undefined),
  },
  "request.timeout.ms": integer(30_000),
  "default.api.timeout.ms": integer(60_000),
  "socket.connection.setup.timeout.ms": long(10_000),
  "socket.connection.setup.timeout.max.ms": long(30_000),
  "connections.max.idle.ms": withZeroAs(-1, long(540_000, -1)),
  "reconnect.backoff.ms": long(50),
  "reconnect.backoff.max.ms": long(1000),
  "retry.backoff.ms": long(100),
  "retry.backoff.max.ms": long(1000),
  "metadata.max.age.ms": long(300_000),
  "metadata.max.idle.ms": long(300_000, 5000),
  "metadata.recovery.strategy": oneOf("rebootstrap", "none"),
  "metadata.recovery.rebootstrap.trigger.ms": long(300_000),
  "metadata.cluster.check.enable": boolean(true),
  ...securitySettings,
  logger: objectWith<Logger, Logger>(["debug", "info", "warn", "error"], consoleLogger),
  transport: objectWith<Transport, null>(["connect"], null),
  capture: { ...objectWith<Capture, null>(["tap"], null), accepts: "what createCapture of kafka-wire/debug gives" },
} satisfies SettingsOf<ClientConfig>;

export type ClientSettings = Settings<typeof clientSettings>;
