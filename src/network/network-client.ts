import { platform } from "#platform";
import type { Memory } from "../common/bytes.ts";
import { type ClientConfig, clientSettings } from "../common/config/client-config.ts";
import { locatingErrors } from "../common/config/origins.ts";
import type { ParsedProperties } from "../common/config/properties.ts";
import { resolveSettings } from "../common/config/settings.ts";
import { Context } from "../common/context.ts";
import { KafkaError } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import { formatAddress } from "../common/transport.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import { ApiVersions } from "../protocol/apis/api-versions.ts";
import { otherClusterError } from "./cluster-check.ts";
import { Connection } from "./connection.ts";
import { Endpoint } from "./endpoint.ts";
import { hedgedLookup, type Lookup } from "./hedged-lookup.ts";
import type { Allocator } from "./in-flight-requests.ts";
import type { Node } from "./node.ts";
import { NodeSelector } from "./node-selector.ts";
import { RequestFuture } from "./request-future.ts";
import { type Security, securityOf } from "./security.ts";
import { Silence } from "./silence.ts";
import { CLIENT_SOFTWARE, OPENING_VERSION } from "./versions.ts";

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
  /** @internal Where the request is encoded. */
  frameMemory?: Memory;
}

/** A request's body, or a function that builds it once the API version is negotiated. */
export type RequestBody<A extends Api> = RequestOf<A> | ((version: number) => RequestOf<A>);

const SEND_OPTIONS = ["timeoutMs", "connection", "maxVersion"];
const SHARED = "shared";
const BOOTSTRAP = "bootstrap";

/** Sends requests to brokers and returns futures of their responses. It connects on demand, and never retries. */
export class NetworkClient {
  /** @internal */
  readonly security: Security;
  /** @internal Of all brokers together. */
  readonly silence: Silence;
  readonly #context: Context;
  readonly #selector: NodeSelector;
  readonly #authenticationRetryMs: number;
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #connections = new Map<string, Connection>();
  /** The cluster that new connections must reach. Null until it is known. */
  #clusterId: string | null = null;
  /** When a bootstrap server first answered for another cluster, if ours has not answered since. */
  #otherClusterSince: number | undefined;
  #hasReachedCluster = false;
  /** Building and hashing a key is a noticeable part of the cost of a small request. */
  #lastUsed: { readonly node: Node; readonly name: string; readonly key: string } | undefined;
  #closed = false;

  constructor(config: ClientConfig | ParsedProperties);
  /**
   * @internal For the consumer, producer and admin client, which have already parsed their config. Once the client has
   * been accepted, a broker's refusals count as retriable until they have lasted for `authenticationRetryMs`.
   */
  constructor(context: Context, authenticationRetryMs?: number);
  constructor(config: object, authenticationRetryMs = 0) {
    if (config instanceof Context) {
      this.#context = config;
    } else {
      const settings = resolveSettings(clientSettings, config);
      this.#context = new Context({ ...settings, "client.id": settings["client.id"] || "kafka-wire" }, platform);
      this.#context.warnOfUnknownKeys(config);
    }
    this.security = locatingErrors(this.#context.settings, () => securityOf(this.#context));
    this.silence = new Silence(this.#context.clock, this.#context.settings["request.timeout.ms"]);
    this.#authenticationRetryMs = authenticationRetryMs;
    this.#selector = new NodeSelector(this.#context, {
      endpoint: (node) => this.#endpoint(node),
      connection: (node) => this.#connections.get(keyOf(node, this.#sharedName(node))),
    });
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
    try {
      checkFields(options, SEND_OPTIONS, "The options object of send", ["allocate", "frameMemory"]);
    } catch (error) {
      return RequestFuture.failure(error);
    }
    const {
      timeoutMs = this.#context.settings["request.timeout.ms"],
      connection = this.#sharedName(node),
      maxVersion = Infinity,
      allocate,
      frameMemory,
    } = options;
    const future = new RequestFuture<unknown>();
    const build = (version: number) => {
      if (node.id >= 0) this.#hasReachedCluster = true;
      return typeof body === "function" ? (body as (version: number) => unknown)(version) : body;
    };
    const queuedAt = this.#context.clock.now();
    this.#measure(node, api, future, queuedAt);
    const open = this.#connection(node, connection);
    if (open instanceof KafkaError) future.raise(open);
    else open.send({ api, build, maxVersion, timeoutMs, future, allocate, frameMemory, queuedAt });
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
    return this.#selector.leastLoaded();
  }

  /** Tells `leastLoadedNode` which brokers there are, as a Metadata response lists them. */
  updateNodes(nodes: readonly Node[]): void {
    this.#selector.nodes = [...nodes];
    const current = new Set([...nodes, ...this.#selector.bootstrap].map(formatAddress));
    for (const address of this.#endpoints.keys()) if (!current.has(address)) this.#endpoints.delete(address);
  }

  /**
   * @internal One try at a lookup that any broker can answer, and that does no harm if several do. Brokers take turns,
   * and a slow one does not hold it up.
   */
  askAnyBroker<T>(api: Api, lookup: Lookup<T>): RequestFuture<T> {
    const result = hedgedLookup(this.#context.clock, this.#selector.route(api.name), lookup);
    result.addListener({ onFailure: () => this.#selector.rotateNext(api.name) });
    return result;
  }

  /** @internal Opens the connection that lookups use, unless there is one. The request makes it authenticate now. */
  connectForLookups(node: Node): void {
    if (!this.#connections.has(keyOf(node, SHARED)))
      this.send(node, ApiVersions, CLIENT_SOFTWARE, { maxVersion: OPENING_VERSION });
  }

  /**
   * @internal Throws if metadata from `node` is of another cluster than ours. That cluster is accepted only from the
   * last bootstrap server that works: then `bootstrap.servers` itself leads there, as after a failover by DNS. The others
   * must have failed since that cluster first answered, because a network outage before that makes all of them fail.
   */
  checkClusterId(node: Node, clusterId: string | null): void {
    const expected = this.#expectedClusterId;
    if (!expected || !clusterId || clusterId === expected) return;
    if (node.id < 0) {
      this.#otherClusterSince ??= this.#context.clock.now();
      if (this.#haveOtherBootstrapServersFailed(formatAddress(node), this.#otherClusterSince)) return;
    }
    const error = otherClusterError(node, clusterId, expected);
    this.reject(node, error);
    throw error;
  }

  /** @internal Sets the cluster that new connections must reach. True if they had to reach another one until now. */
  expectCluster(clusterId: string): boolean {
    const before = this.#expectedClusterId;
    this.#clusterId = clusterId;
    this.#otherClusterSince = undefined;
    return before !== null && before !== clusterId;
  }

  /** @internal Treats a broker whose answer to a lookup cannot be used like one whose connection has failed. */
  reject(node: Node, error: KafkaError): void {
    this.#connections.get(keyOf(node, this.#sharedName(node)))?.close(error, true);
  }

  /** @internal Closes every connection, and forgets every broker but the bootstrap servers (KIP-1102). */
  rebootstrap(error: KafkaError): void {
    this.updateNodes([]);
    // A copy: a failed request's listener may open a new connection.
    for (const connection of [...this.#connections.values()]) connection.close(error);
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

  get #expectedClusterId(): string | null {
    const { settings } = this.#context;
    const isChecked = settings["metadata.cluster.check.enable"] && settings["metadata.recovery.strategy"] !== "none";
    return isChecked ? this.#clusterId : null;
  }

  /** A connection to a bootstrap server skips the cluster check. So once there is a check, brokers do not share it. */
  #sharedName(node: Node): string {
    return node.id < 0 && this.#expectedClusterId ? BOOTSTRAP : SHARED;
  }

  #measure(node: Node, api: Api, future: RequestFuture<unknown>, startedAt: number): void {
    const { clock, telemetry } = this.#context;
    const end = this.silence.begin();
    const done = (error?: unknown) => {
      end(error);
      telemetry.request(api.name, node, clock.now() - startedAt, error);
    };
    future.addListener({ onSuccess: () => done(), onFailure: done });
  }

  #connection(node: Node, name: string): Connection | KafkaError {
    if (node !== this.#lastUsed?.node || name !== this.#lastUsed.name)
      this.#lastUsed = { node, name, key: keyOf(node, name) };
    const { key } = this.#lastUsed;
    this.#connections.get(key)?.closeIfIdle();
    const known = this.#connections.get(key);
    if (known) return known;
    const connection = this.#takeShared(node) ?? this.#open(node);
    if (connection instanceof Connection) this.#connections.set(key, connection);
    return connection;
  }

  /**
   * A lookup is often followed by a Produce, a Fetch or a JoinGroup to the same broker. That takes over the lookup's
   * connection, and so need not wait up to six round trips for its own. A later lookup opens another.
   */
  #takeShared(node: Node): Connection | undefined {
    const key = keyOf(node, SHARED);
    const shared = this.#connections.get(key);
    if (node.id < 0 || !shared?.isFreshAndUnused) return undefined;
    this.#connections.delete(key);
    shared.identifyAs(node);
    return shared;
  }

  #open(node: Node): Connection | KafkaError {
    const endpoint = this.#endpoint(node);
    if (endpoint.recentFatalError) return endpoint.recentFatalError;
    const connection: Connection = new Connection(this.#context, this.security, node, endpoint, {
      expectedClusterId: () => this.#expectedClusterId,
      onClosed: (failure) => {
        for (const [key, each] of this.#connections) if (each === connection) this.#connections.delete(key);
        if (!failure) return;
        endpoint.failed(failure);
        this.#context.log.warnOngoing(formatAddress(node), failure.message);
        if (failure.code === "REQUEST_TIMED_OUT") this.#closeUnused(node, failure);
      },
    });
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
    const endpoint: Endpoint =
      this.#endpoints.get(address) ??
      new Endpoint(this.#context, {
        isOnlyBootstrapLeft: () => !this.#hasAnyAnswered() && this.#haveOtherBootstrapServersFailed(address),
        retryMsFor: (error) => (this.#hasWorkedBefore(endpoint, error) ? this.#authenticationRetryMs : 0),
      });
    this.#endpoints.set(address, endpoint);
    return endpoint;
  }

  #hasAnyAnswered(): boolean {
    return [...this.#endpoints.values()].some(({ everAnswered }) => everAnswered);
  }

  #haveOtherBootstrapServersFailed(address: string, since = -Infinity): boolean {
    const others = this.#selector.bootstrap.filter((node) => formatAddress(node) !== address);
    return others.every((node) => this.#endpoint(node).hasFailedSince(since));
  }

  /**
   * Whether what `error` refuses has been accepted before. Any broker vouches for the credentials. A bootstrap server
   * does not vouch for the advertised listeners, whose certificates and protocol may be wrong from the start.
   */
  #hasWorkedBefore(endpoint: Endpoint, error: KafkaError): boolean {
    if (endpoint.everAnswered || this.#hasReachedCluster) return true;
    return error.code === "SASL_AUTHENTICATION_FAILED" && this.#hasAnyAnswered();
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
