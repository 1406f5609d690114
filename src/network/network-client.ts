import { platform } from "#platform";
import { type ClientConfig, clientSettings } from "../common/config/client-config.ts";
import { locatingErrors } from "../common/config/origins.ts";
import type { ParsedProperties } from "../common/config/properties.ts";
import { resolveSettings } from "../common/config/settings.ts";
import { Context } from "../common/context.ts";
import { KafkaError } from "../common/errors.ts";
import { formatAddress } from "../common/transport.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import { Connection } from "./connection.ts";
import { Endpoint } from "./endpoint.ts";
import type { Allocator } from "./in-flight-requests.ts";
import type { Node } from "./node.ts";
import { RequestFuture } from "./request-future.ts";
import { type Security, securityOf } from "./security.ts";

export interface SendOptions {
  /** How long the broker may take to answer once the request is written; `request.timeout.ms` by default. */
  timeoutMs?: number;
  /**
   * The name of the connection to use. Each name has its own socket to the broker. A broker answers a socket's requests
   * in order, so give requests that may wait, such as Fetch or JoinGroup, their own connection.
   */
  connection?: string;
  /** The newest version to use. */
  maxVersion?: number;
  /** @internal Returns the buffer that the response is read into. */
  allocate?: Allocator;
}

/** A request's body, or a function that builds it once the API version is negotiated. */
export type RequestBody<A extends Api> = RequestOf<A> | ((version: number) => RequestOf<A>);

const SHARED = "shared";

/** Sends requests to brokers and returns futures of their responses. It connects on demand, and never retries. */
export class NetworkClient {
  /** @internal */
  readonly security: Security;
  readonly #context: Context;
  readonly #bootstrap: readonly Node[];
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #connections = new Map<string, Connection>();
  #nodes: readonly Node[] = [];
  #hasReachedCluster = false;
  #closed = false;

  constructor(config: ClientConfig | ParsedProperties);
  /** @internal For the consumer, producer and admin client, which have already parsed their config. */
  constructor(context: Context);
  constructor(config: object) {
    if (config instanceof Context) {
      this.#context = config;
    } else {
      const settings = resolveSettings(clientSettings, config);
      this.#context = new Context({ ...settings, "client.id": settings["client.id"] || "kafka-wire" }, platform);
      this.#context.warnOfUnknownKeys(config);
    }
    this.security = locatingErrors(this.#context.settings, () => securityOf(this.#context));
    this.#bootstrap = this.#context.settings["bootstrap.servers"].map((address, at) => ({ id: -1 - at, ...address }));
  }

  /**
   * Sends a request in the newest version that the broker supports and that can encode all of its fields. The future
   * fails only if there is no response; error codes in a response are data. A Produce with `acks` 0 gets an empty
   * response.
   */
  send<A extends Api>(
    node: Node,
    api: A,
    body: RequestBody<A>,
    options: SendOptions = {},
  ): RequestFuture<ResponseOf<A>> {
    if (this.#closed) return RequestFuture.failure(closedError());
    if (typeof node?.host !== "string" || typeof api?.key !== "number") {
      return RequestFuture.failure(
        new KafkaError("INVALID_ARGUMENT", "send takes a node, as leastLoadedNode gives, then one of apis."),
      );
    }
    const {
      timeoutMs = this.#context.settings["request.timeout.ms"],
      connection = SHARED,
      maxVersion = Infinity,
      allocate,
    } = options;
    const future = new RequestFuture<unknown>();
    const build = (version: number) => {
      if (node.id >= 0) this.#hasReachedCluster = true;
      return typeof body === "function" ? (body as (version: number) => unknown)(version) : body;
    };
    this.#measure(node, api, future);
    const open = this.#connection(node, connection);
    if (open instanceof KafkaError) future.raise(open);
    else open.send({ api, build, maxVersion, timeoutMs, future, allocate });
    // The caller may complete or fail its future to stop waiting, so the connection gets a separate future.
    const result = new RequestFuture<ResponseOf<A>>();
    future.addListener({
      onSuccess: (response) => result.isDone() || result.complete(response as ResponseOf<A>),
      onFailure: (error) => result.isDone() || result.raise(error),
    });
    return result;
  }

  /**
   * Chooses a broker for a request that any broker can answer. It prefers the connected broker with the fewest
   * requests, then one that is connecting, then the one tried longest ago. If every known broker has failed, the
   * bootstrap servers are candidates too (KIP-899).
   */
  leastLoadedNode(): Node {
    const rebootstrap =
      this.#context.settings["metadata.recovery.strategy"] === "rebootstrap" &&
      this.#nodes.every((node) => this.#endpoint(node).failure);
    const nodes = rebootstrap || this.#nodes.length === 0 ? [...this.#nodes, ...this.#bootstrap] : this.#nodes;
    const ranked = nodes.map((node) => {
      const connection = this.#connections.get(keyOf(node, SHARED));
      const { failure, lastAttemptAt } = this.#endpoint(node);
      // Check for a failure first: the other connections to a frozen broker still look ready.
      const rank = failure ? 3 : connection?.isReady && !connection.isThrottled ? 0 : connection ? 1 : 2;
      const order = rank === 0 ? (connection?.load ?? 0) : Math.max(lastAttemptAt, -1);
      return { node, rank, order, tieBreaker: this.#context.random() };
    });
    ranked.sort((a, b) => a.rank - b.rank || a.order - b.order || a.tieBreaker - b.tieBreaker);
    return ranked[0]?.node as Node;
  }

  /** Tells `leastLoadedNode` which brokers there are, as a Metadata response lists them. */
  updateNodes(nodes: readonly Node[]): void {
    this.#nodes = [...nodes];
    const current = new Set([...nodes, ...this.#bootstrap].map(formatAddress));
    for (const address of this.#endpoints.keys()) if (!current.has(address)) this.#endpoints.delete(address);
  }

  /** Closes every connection, and fails the requests that wait on them. */
  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.close(closedError());
  }

  /** @internal Whether any address that the cluster advertises has worked. A bootstrap server alone does not count. */
  get hasReachedCluster(): boolean {
    return this.#hasReachedCluster;
  }

  /** @internal The current network problem, if there is one. Timeout errors include it. */
  lastError(): KafkaError | undefined {
    const failing = [...this.#endpoints.values()].filter(({ failure }) => failure);
    const failure = failing.sort((a, b) => b.lastAttemptAt - a.lastAttemptAt)[0]?.failure;
    const pending = [...this.#connections.values()].find((connection) => connection.pending)?.pending;
    return failure ?? (pending ? new KafkaError("NETWORK_EXCEPTION", pending, { retriable: true }) : undefined);
  }

  #measure(node: Node, api: Api, future: RequestFuture<unknown>): void {
    const { clock, telemetry } = this.#context;
    const startedAt = clock.now();
    const done = (error?: unknown) => telemetry.request(api.name, node, clock.now() - startedAt, error);
    future.addListener({ onSuccess: () => done(), onFailure: done });
  }

  #connection(node: Node, name: string): Connection | KafkaError {
    const key = keyOf(node, name);
    this.#connections.get(key)?.closeIfIdle();
    let connection = this.#connections.get(key);
    if (!connection) {
      const endpoint = this.#endpoint(node);
      if (endpoint.recentFatalError) return endpoint.recentFatalError;
      connection = new Connection(this.#context, this.security, node, endpoint, (failure) => {
        this.#connections.delete(key);
        if (!failure) return;
        endpoint.failed(failure);
        this.#context.log.warnOngoing(formatAddress(node), failure.message);
        if (failure.code === "REQUEST_TIMED_OUT") this.#closeUnused(node, failure);
      });
      this.#connections.set(key, connection);
    }
    return connection;
  }

  /**
   * If one connection to a broker timed out, its idle ones are probably dead too. Closing them avoids more timeouts.
   */
  #closeUnused(node: Node, error: KafkaError): void {
    for (const [key, connection] of this.#connections) {
      if (key.startsWith(keyOf(node, "")) && connection.isUnused) connection.close(error);
    }
  }

  #endpoint(node: Node): Endpoint {
    const address = formatAddress(node);
    const endpoint =
      this.#endpoints.get(address) ?? new Endpoint(this.#context, () => this.#isOnlyBootstrapLeft(address));
    this.#endpoints.set(address, endpoint);
    return endpoint;
  }

  #isOnlyBootstrapLeft(address: string): boolean {
    const hasFailed = (node: Node) => formatAddress(node) === address || this.#endpoint(node).failure;
    return [...this.#endpoints.values()].every(({ everAnswered }) => !everAnswered) && this.#bootstrap.every(hasFailed);
  }
}

/**
 * Connections are keyed by address, not by broker id. So a broker that moves gets a new connection, and the connection
 * to a bootstrap server is reused.
 */
function keyOf(node: Node, name: string): string {
  return `${formatAddress(node)} ${name}`;
}

export function closedError(): KafkaError {
  return new KafkaError("CLOSED", "The client is closed.");
}
