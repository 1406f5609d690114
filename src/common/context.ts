import { type ClientSettings, IGNORED_KEYS } from "./config/client-config.ts";
import type { SecuritySettings } from "./config/security-config.ts";
import { Log } from "./log.ts";
import { nearest } from "./nearest.ts";
import { type DiagnosticsChannel, Telemetry } from "./telemetry.ts";
import { Backoff, backoffMs } from "./time/backoff.ts";
import type { Clock } from "./time/clock.ts";
import type { Transport } from "./transport.ts";

/** What a runtime supplies. Nothing else reaches for sockets, time or randomness. */
export interface Platform {
  readonly clock: Clock;
  readonly transport: Transport;
  /** Sockets that speak TLS as the settings say. Throws if this runtime cannot do what they ask. */
  tls(settings: SecuritySettings): Transport;
  /** From 0 up to 1, as `Math.random` gives. */
  random(): number;
  channel(name: string): DiagnosticsChannel;
  /** Where a client may not be called from just anywhere: gives the check for a new one. */
  callerCheck?(): () => void;
}

/** What all the parts of one client share. */
export class Context<S extends ClientSettings = ClientSettings> {
  readonly settings: S;
  readonly clock: Clock;
  readonly transport: Transport;
  readonly tls: Platform["tls"];
  /** Throws if the client cannot work from where it is being called. */
  readonly checkCaller: () => void;
  readonly random: () => number;
  readonly log: Log;
  readonly telemetry: Telemetry;

  constructor(settings: S, platform: Platform) {
    this.settings = settings;
    this.clock = platform.clock;
    this.transport = settings.transport ?? platform.transport;
    this.tls = platform.tls;
    this.checkCaller = platform.callerCheck?.() ?? (() => {});
    this.random = platform.random;
    this.log = new Log(settings.logger, platform.clock, settings["client.id"]);
    this.telemetry = new Telemetry(settings["client.id"], platform.channel);
  }

  backoff(kind: "retry" | "reconnect" = "retry"): Backoff {
    const initialMs = this.settings[`${kind}.backoff.ms`];
    const maxMs = Math.max(initialMs, this.settings[`${kind}.backoff.max.ms`]);
    // At least a millisecond, or a failure that needs no I/O would be retried without ever yielding.
    return new Backoff(
      (failures) => this.clock.now() + Math.max(1, backoffMs(failures, initialMs, maxMs, this.random)),
    );
  }

  warnOfUnknownKeys(config: object): void {
    const known = Object.keys(this.settings);
    for (const key of Object.keys(config)) {
      if (known.includes(key) || IGNORED_KEYS.some((pattern) => matches(key, pattern))) continue;
      // A password or a line of PEM that strayed onto a line of its own is read as a key.
      const isKeyLike = /^(?:[a-z][\w-]*(?:\.[\w-]+)+|[a-z][a-zA-Z_-]{0,29}|[A-Z_]{1,40})$/.test(key);
      const name = isKeyLike ? `"${key}"` : `of ${key.length} characters`;
      this.log.warn(`The setting ${name} is unknown and has no effect. The nearest is "${nearest(key, known)}".`);
    }
  }
}

function matches(key: string, pattern: string): boolean {
  const [start = "", end] = pattern.split("*");
  return end === undefined ? key === start : key.startsWith(start) && key.endsWith(end);
}
