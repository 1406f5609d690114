import type { ClientSettings } from "./config/client-config.ts";
import { unusedKeyWarnings } from "./config/key-checks.ts";
import type { SecuritySettings } from "./config/security-config.ts";
import { Log } from "./log.ts";
import { type DiagnosticsChannel, Telemetry } from "./telemetry.ts";
import { Backoff, backoffMs } from "./time/backoff.ts";
import type { Cancel, Clock } from "./time/clock.ts";
import type { Address, Transport } from "./transport.ts";

/** What a runtime supplies. No other code uses sockets, time or randomness directly. */
export interface Platform {
  readonly clock: Clock;
  readonly transport: Transport;
  /** A TLS transport for these settings. Throws if this runtime does not support them. */
  tls(settings: SecuritySettings): Transport;
  /** From 0 up to 1, as `Math.random` gives. */
  random(): number;
  channel(name: string): DiagnosticsChannel;
  /** For runtimes that tie a client to the request that created it, as Workers do. Returns a new check. */
  callerCheck?(): () => void;
  /** Where the runtime can follow asynchronous code across its awaits. */
  asyncScope?<Value>(): AsyncScope<Value>;
  /** Where the runtime has a process, calls `listener` as it exits. */
  onExit?(listener: () => void): Cancel;
  /** @internal Where the bootstrap servers change while the client runs. It replaces `bootstrap.servers`. */
  bootstrapServers?(): readonly Address[];
  /** @internal */
  readonly observer?: RequestObserver;
}

/** Times are those of `Clock.now`. */
export interface WrittenRequest {
  readonly api: { readonly key: number; readonly name: string };
  readonly version: number;
  readonly queuedAt?: number;
  readonly sentAt: number;
  readonly correlationId?: number;
}

/** Follows the requests of one client. */
export interface RequestObserver {
  onResponse(broker: Address, request: WrittenRequest, responseSize: number): void;
  onTimeout(broker: Address, request: WrittenRequest): void;
  /** The number of requests that wait to be written to one connection has changed. */
  onQueueSize(broker: Address, size: number): void;
}

/** Tells which call of `run` started the running code, however many awaits ago. */
export interface AsyncScope<Value> {
  run<T>(value: Value, code: () => T): T;
  /** The value of that call, if there was one. */
  current(): Value | undefined;
  /** Following code slows down every promise in the process, until this is called. */
  close(): void;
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
  /** @internal */
  readonly observer: RequestObserver | undefined;
  /** @internal */
  readonly bootstrapServers: () => readonly Address[];

  constructor(settings: S, platform: Platform) {
    this.settings = settings;
    this.clock = platform.clock;
    this.transport = settings.transport ?? platform.transport;
    this.tls = platform.tls;
    this.checkCaller = platform.callerCheck?.() ?? (() => {});
    this.random = platform.random;
    this.log = new Log(settings.logger, platform.clock, settings["client.id"]);
    this.telemetry = new Telemetry(settings["client.id"], platform.channel);
    this.observer = platform.observer;
    this.bootstrapServers = platform.bootstrapServers ?? (() => settings["bootstrap.servers"]);
  }

  backoff(kind: "retry" | "reconnect" = "retry"): Backoff {
    const initialMs = this.settings[`${kind}.backoff.ms`];
    const maxMs = Math.max(initialMs, this.settings[`${kind}.backoff.max.ms`]);
    // At least a millisecond, or a failure that needs no I/O would be retried without ever yielding.
    return new Backoff(
      (failures) => this.clock.now() + Math.max(1, backoffMs(failures, initialMs, maxMs, this.random)),
    );
  }

  /** `resolveSettings` has already refused the keys that are misspelt. */
  warnOfUnknownKeys(config: object): void {
    for (const warning of unusedKeyWarnings(config, Object.keys(this.settings))) this.log.warn(warning);
  }
}
