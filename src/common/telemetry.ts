import type { Address } from "./transport.ts";

/** The part of a `node:diagnostics_channel` channel that we use. */
export interface DiagnosticsChannel {
  readonly hasSubscribers: boolean;
  publish(event: object): void;
}

export interface RequestMetrics {
  /** Requests that ended, with a response or without. */
  count: number;
  /** Requests that got no response. */
  failed: number;
  /** From the call to its outcome. This includes connecting, and a fetch's wait at the broker. */
  averageMs: number;
  maxMs: number;
}

type Kind = "request" | "rebalance" | "commit";

/** Counts requests, and publishes events on the channels `kafka-wire:request`, `:rebalance` and `:commit`. */
export class Telemetry {
  readonly #clientId: string;
  readonly #channels: Record<Kind, DiagnosticsChannel>;
  readonly #requests: Record<string, RequestMetrics> = {};

  constructor(clientId: string, channel: (name: string) => DiagnosticsChannel) {
    this.#clientId = clientId;
    this.#channels = {
      request: channel("kafka-wire:request"),
      rebalance: channel("kafka-wire:rebalance"),
      commit: channel("kafka-wire:commit"),
    };
  }

  /** The event is built only if the channel has subscribers. */
  publish(kind: Kind, event: () => object): void {
    const channel = this.#channels[kind];
    if (channel.hasSubscribers) channel.publish({ clientId: this.#clientId, ...event() });
  }

  request(api: string, { id, host, port }: Address & { id: number }, durationMs: number, error: unknown): void {
    this.#requests[api] ??= { count: 0, failed: 0, averageMs: 0, maxMs: 0 };
    const metrics = this.#requests[api];
    metrics.count++;
    if (error !== undefined) metrics.failed++;
    metrics.averageMs += (durationMs - metrics.averageMs) / metrics.count;
    metrics.maxMs = Math.max(metrics.maxMs, durationMs);
    this.publish("request", () => ({ api, node: { id, host, port }, durationMs, error }));
  }

  requests(): Record<string, RequestMetrics> {
    return Object.fromEntries(Object.entries(this.#requests).map(([api, metrics]) => [api, { ...metrics }]));
  }
}
