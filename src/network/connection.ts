import type { Memory } from "../common/bytes.ts";
import type { Context } from "../common/context.ts";
import { hasCode, KafkaError, messageOf } from "../common/errors.ts";
import { Alarm } from "../common/time/clock.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { ApiVersions } from "../protocol/apis/api-versions.ts";
import { SaslHandshake } from "../protocol/apis/sasl-handshake.ts";
import { errorCodes, errorName } from "../protocol/error-codes.ts";
import { encodeRequestFrame } from "../protocol/headers.ts";
import { Channel } from "./channel.ts";
import { clusterCheck } from "./cluster-check.ts";
import { adviceOnUnreachable } from "./diagnosis.ts";
import type { Endpoint } from "./endpoint.ts";
import type { InFlightRequest, QueuedRequest } from "./in-flight-requests.ts";
import { describeNode, type Node } from "./node.ts";
import { RequestFuture } from "./request-future.ts";
import { asRetriable, SaslSession } from "./sasl/session.ts";
import type { Security } from "./security.ts";
import { BrokerVersions, CLIENT_SOFTWARE } from "./versions.ts";

/** The same limit as in Java's consumer. Further requests wait in the queue. */
const MAX_IN_FLIGHT = 100;
/** Far above any quota window. A wrong throttle time must not block a connection for weeks. */
const MAX_THROTTLE_MS = 5 * 60_000;

/** After this much silence, the process may have been suspended while the broker closed the connection. */
const STALE_AFTER_MS = 100;
/** A few round trips to another continent. */
const FRESH_FOR_MS = 1000;

export interface ConnectionOwner {
  /** The cluster that a connection to a broker must reach. Null if it is not to be checked. */
  expectedClusterId(): string | null;
  onClosed(failure?: KafkaError): void;
}

type State =
  | { readonly name: "backing off" | "closed"; readonly channel?: undefined }
  | { readonly name: "connecting" | "negotiating"; readonly channel: Channel }
  | { readonly name: "ready"; readonly channel: Channel; readonly versions: BrokerVersions };

/**
 * One connection to a broker. It backs off, connects, negotiates API versions, authenticates and checks the cluster id.
 * Then it sends requests until it fails or is idle for too long.
 */
export class Connection {
  readonly #context: Context;
  readonly #security: Security;
  #node: Node;
  readonly #endpoint: Endpoint;
  readonly #owner: ConnectionOwner;
  readonly #alarm: Alarm;
  readonly #queue: QueuedRequest[] = [];
  #state: State = { name: "backing off" };
  #sasl: SaslSession | undefined;
  /** The cluster check, until it has passed. No queued request is written before that. */
  #check: QueuedRequest | undefined;
  /** Writes wait while the runtime polls the socket, which may turn out to be closed. */
  #isPollingSocket = false;
  #lastActiveAt = -Infinity;
  #openingVersion: number;
  #setupTimeoutMs = 0;
  /** The deadline of the current state: the end of the backoff, the setup timeout or the idle timeout. */
  #stateEndsAt: number;
  #throttledUntil = -Infinity;
  #hasAnswered = false;
  #reportedQueueSize = 0;
  /** A Produce with `acks` 0 was written. It gets no response, so it may still be in the socket's buffer. */
  #hasUnconfirmedWrites = false;

  constructor(context: Context, security: Security, node: Node, endpoint: Endpoint, owner: ConnectionOwner) {
    this.#context = context;
    this.#security = security;
    this.#node = node;
    this.#endpoint = endpoint;
    this.#owner = owner;
    this.#openingVersion = endpoint.openingVersion;
    this.#stateEndsAt = endpoint.backoff.retryAt;
    // After a blocked event loop or a suspended process, timers fire before the sockets are read. Wait one turn, so
    // that responses which have already arrived do not time out.
    this.#alarm = new Alarm(context.clock, () => void context.clock.nextTurn().then(() => this.#expire()));
  }

  get isReady(): boolean {
    return this.#state.name === "ready";
  }

  get isThrottled(): boolean {
    return this.#context.clock.now() < this.#throttledUntil;
  }

  get load(): number {
    return this.#queue.length + (this.#state.channel?.inFlight.size ?? 0);
  }

  /** Whether the connection can be closed without losing a request. */
  get isUnused(): boolean {
    return this.isReady && this.load === 0 && !this.#hasUnconfirmedWrites;
  }

  /** Whether it is unused, and has just shown that it works. */
  get isFreshAndUnused(): boolean {
    return this.isUnused && this.#hasAnswered && this.#context.clock.now() - this.#lastActiveAt < FRESH_FOR_MS;
  }

  /** Describes the wait for this connection's first response. Undefined if it has had one, or has no requests. */
  get pending(): string | undefined {
    if (this.#hasAnswered || this.load === 0) return undefined;
    return `No answer yet from ${describeNode(this.#node)}. ${adviceOnUnreachable(this.#node, this.#endpoint)}`;
  }

  /**
   * After the process was suspended, a request may arrive before the idle timer fires. The connection is probably dead
   * by then, so check before each use.
   */
  closeIfIdle(): void {
    if (this.isReady && this.load === 0 && this.#context.clock.now() >= this.#stateEndsAt) {
      this.#disconnected("it was idle", undefined);
    }
  }

  /** A bootstrap server has turned out to be this broker. So a new socket gets the cluster check. */
  identifyAs(broker: Node): void {
    this.#node = broker;
  }

  send(request: QueuedRequest): void {
    if (request.api.impliedResponse) this.#pollSocketIfStale();
    this.#queue.push(request);
    this.#advance();
  }

  /** Closes the socket, and fails all queued and in-flight requests with `reason`. */
  close(reason: KafkaError, isFailure = false): void {
    if (this.#state.name === "closed") return;
    const error = isFailure && this.#endpoint.shouldRetry(reason) ? asRetriable(reason) : reason;
    const { channel } = this.#state;
    this.#state = { name: "closed" };
    this.#alarm.clear();
    channel?.close();
    this.#sasl?.close(error);
    this.#owner.onClosed(isFailure ? error : undefined);
    for (const { future } of [...(channel?.inFlight.takeAll() ?? []), ...this.#queue.splice(0)]) future.raise(error);
  }

  /**
   * A process that wakes up runs its own code before it learns that a socket was closed meanwhile. If a request that gets no
   * response is written to that socket, it is lost unnoticed. So a request of an API that has such requests waits for
   * two turns of the event loop, which have a poll for I/O between them. That also saves a Produce with `retries` 0.
   */
  #pollSocketIfStale(): void {
    const { clock } = this.#context;
    if (!this.isReady || this.load > 0 || clock.now() - this.#lastActiveAt < STALE_AFTER_MS) return;
    this.#isPollingSocket = true;
    void clock
      .nextTurn()
      .then(() => clock.nextTurn())
      .then(() => {
        this.#isPollingSocket = false;
        this.#advance();
      });
  }

  /** The only place that connects, writes queued requests and sets the timer. */
  #advance(): void {
    const now = this.#context.clock.now();
    if (this.#state.name === "backing off" && now >= this.#stateEndsAt) this.#connect();
    while (this.#state.name === "ready" && now >= this.#throttledUntil && !this.#isPollingSocket) {
      const request = this.#takeNext(this.#state.channel.inFlight.size, now);
      if (!request) break;
      this.#write(this.#state.channel, this.#state.versions, request);
    }
    if (this.#state.name === "closed") return;
    if (this.#queue.length !== this.#reportedQueueSize) {
      this.#reportedQueueSize = this.#queue.length;
      this.#context.observer?.onQueueSize(this.#node, this.#queue.length);
    }
    const isBusy = this.#state.name === "ready" && this.load > 0;
    this.#alarm.set(
      Math.min(
        isBusy ? (this.#state.channel?.inFlight.firstToExpire()?.deadline ?? Infinity) : this.#stateEndsAt,
        now < this.#throttledUntil ? this.#throttledUntil : Infinity,
        this.#sasl?.dueAt(this.#queue.length > 0, now) ?? Infinity,
      ),
    );
  }

  #takeNext(inFlight: number, now: number): QueuedRequest | undefined {
    const sasl = this.#sasl;
    if (sasl?.next) return inFlight === 0 ? sasl.takeNext() : undefined;
    const mayGo = this.#queue.length > 0 && inFlight < MAX_IN_FLIGHT && (sasl?.maySend(now) ?? true);
    if (!mayGo) return undefined;
    if (this.#check) return inFlight === 0 ? this.#check : undefined;
    return this.#queue.shift();
  }

  #expire(): void {
    const now = this.#context.clock.now();
    const state = this.#state;
    if (state.name === "ready") {
      const late = state.channel.inFlight.firstToExpire();
      if (late && now >= late.deadline) {
        this.#context.observer?.onTimeout(this.#node, late);
        const message = `No answer to ${late.api.name} from ${describeNode(this.#node)} in ${late.timeoutMs} ms.`;
        this.close(new KafkaError("REQUEST_TIMED_OUT", message, { retriable: true }), true);
      } else {
        this.#sasl?.expire(now);
        this.closeIfIdle();
      }
    } else if (state.channel && now >= this.#stateEndsAt) {
      const awaited = state.name === "connecting" ? "the connection was not accepted" : "ApiVersions was not answered";
      this.#unreachable(`${awaited} in ${this.#setupTimeoutMs} ms`, undefined);
    }
    this.#advance();
  }

  #connect(): void {
    const now = this.#context.clock.now();
    this.#endpoint.lastAttemptAt = now;
    this.#setupTimeoutMs = this.#endpoint.setupTimeoutMs;
    this.#stateEndsAt = now + this.#setupTimeoutMs;
    try {
      const channel: Channel = new Channel(this.#context, this.#security.transport, this.#node, {
        onConnect: () => this.#negotiate(channel, this.#openingVersion),
        onResponse: (request, response) => this.#receive(channel, request, response),
        onDisconnect: (reason, cause) => this.#disconnected(reason, cause),
        onBadResponse: (error) => this.close(error, true),
      });
      this.#state = { name: "connecting", channel };
    } catch (error) {
      this.#unreachable(messageOf(error), error);
    }
  }

  /** SaslHandshake must wait for the response. Over TLS, an idle broker leaves a second request unread for 300 ms. */
  #negotiate(channel: Channel, version: number): void {
    this.#state = { name: "negotiating", channel };
    const future = new RequestFuture<unknown>();
    future.addListener({
      onSuccess: (response) => this.#negotiated(channel, version, response as ResponseOf<typeof ApiVersions>),
    });
    const clientId = this.#context.settings["client.id"];
    const frame = encodeRequestFrame(ApiVersions, version, { clientId }, CLIENT_SOFTWARE);
    this.#transmit(channel, frame, {
      api: ApiVersions,
      version,
      sentAt: this.#context.clock.now(),
      timeoutMs: Infinity,
      deadline: Infinity,
      future,
    });
  }

  #negotiated(channel: Channel, version: number, response: ResponseOf<typeof ApiVersions>): void {
    const versions = new BrokerVersions(response);
    if (response.errorCode === errorCodes.UNSUPPORTED_VERSION && version > 0) {
      this.#negotiate(channel, Math.max(0, Math.min(versions.maxVersion(ApiVersions) ?? 0, version - 1)));
    } else if (response.errorCode !== errorCodes.NONE) {
      this.#unreachable(`it answered ApiVersions with ${errorName(response.errorCode)}`, undefined);
    } else {
      if (this.#openingVersion < this.#endpoint.openingVersion) this.#endpoint.rememberVersionFallback();
      this.#state = { name: "ready", channel, versions };
      this.#resetIdleTimer();
      this.#prepareSasl(versions);
      this.#prepareClusterCheck(versions);
    }
  }

  #prepareSasl(versions: BrokerVersions): void {
    const { mechanism } = this.#security;
    const shouldProbe = this.#endpoint.mayRequireSasl && versions.maxVersion(SaslHandshake) !== undefined;
    if (!mechanism && !shouldProbe) return;
    const sasl: SaslSession = new SaslSession(this.#context, this.#node, mechanism, {
      onChange: () => this.#advance(),
      onFailure: (error) => this.#sasl === sasl && this.close(error, true),
    });
    this.#sasl = sasl;
  }

  #prepareClusterCheck(versions: BrokerVersions): void {
    const clusterId = this.#node.id >= 0 && this.#owner.expectedClusterId();
    if (!clusterId) return;
    const timeoutMs = this.#context.settings["request.timeout.ms"];
    this.#check = clusterCheck(this.#node, clusterId, versions, timeoutMs, (mismatch) => {
      if (mismatch) this.close(mismatch, true);
      else this.#check = undefined;
    });
    // The request cannot be encoded for this broker. Any other failure has closed the connection already.
    this.#check.future.addListener({ onFailure: (error) => this.close(error as KafkaError, true) });
  }

  #write(channel: Channel, versions: BrokerVersions, queued: QueuedRequest): void {
    const { api, timeoutMs, future, allocate, frameMemory, queuedAt } = queued;
    let encoded: ReturnType<BrokerVersions["encode"]>;
    try {
      encoded = versions.encode(this.#node, queued, this.#context.settings["client.id"]);
    } catch (error) {
      future.raise(error);
      return;
    }
    const { version, request, frame } = encoded;
    const implied = api.impliedResponse?.(request);
    const sentAt = this.#context.clock.now();
    const inFlight = { api, version, queuedAt, sentAt, timeoutMs, deadline: sentAt + timeoutMs, future, allocate };
    const correlationId = this.#transmit(channel, frame, inFlight, frameMemory);
    if (implied === undefined || correlationId === undefined) return;
    channel.inFlight.delete(correlationId);
    this.#hasUnconfirmedWrites = true;
    future.complete(implied);
  }

  #transmit(channel: Channel, frame: Uint8Array, request: InFlightRequest, frameMemory?: Memory): number | undefined {
    try {
      const correlationId = channel.write(request, frame, frameMemory);
      this.#resetIdleTimer();
      return correlationId;
    } catch (error) {
      this.#disconnected(messageOf(error), error);
      return undefined;
    }
  }

  #receive(channel: Channel, { api, version, future }: InFlightRequest, response: unknown): void {
    const throttleTimeMs = Math.min((response as { throttleTimeMs?: number }).throttleTimeMs ?? 0, MAX_THROTTLE_MS);
    if (throttleTimeMs > 0 && version >= api.clientThrottlesSince) {
      const message = `A quota holds requests to ${describeNode(this.#node)} back for ${throttleTimeMs} ms.`;
      this.#context.log.warnOngoing(`quota ${this.#node.id}`, message);
      this.#throttledUntil = Math.max(this.#throttledUntil, this.#context.clock.now() + throttleTimeMs);
      channel.inFlight.extendDeadlines(throttleTimeMs);
    }
    if (this.isReady && !this.#check && !api.name.startsWith("Sasl")) {
      this.#hasAnswered = true;
      this.#endpoint.answered();
      this.#resetIdleTimer();
    }
    future.complete(response);
    this.#advance();
  }

  /** Restarts the `connections.max.idle.ms` timeout. */
  #resetIdleTimer(): void {
    const idleMs = this.#context.settings["connections.max.idle.ms"];
    this.#lastActiveAt = this.#context.clock.now();
    if (this.isReady) this.#stateEndsAt = idleMs < 0 ? Infinity : this.#lastActiveAt + idleMs;
  }

  #disconnected(reason: string, cause: unknown): void {
    // A proxy whose broker is down also breaks off the TLS handshake. So the error is fatal only if no broker has ever
    // responded and no other bootstrap server is left.
    const isFinal =
      hasCode(cause, "WRONG_PROTOCOL", "SSL_AUTHENTICATION_FAILED") && this.#endpoint.isOnlyBootstrapLeft();
    if (this.#state.name === "ready" && this.#isPollingSocket) {
      // No queued request was written, so all of them can go on a new socket.
      const sasl = this.#sasl;
      this.#sasl = undefined;
      sasl?.close(new KafkaError("NETWORK_EXCEPTION", reason, { retriable: true, cause }));
      this.#state.channel.close();
      this.#connect();
      this.#advance();
    } else if (cause instanceof KafkaError && (!cause.retriable || isFinal)) {
      const message = `Cannot talk to ${describeNode(this.#node)}: ${cause.message}`;
      this.close(new KafkaError(cause.code, message, { cause: cause.cause }), true);
    } else if (this.#state.name === "negotiating" && this.#openingVersion > 0) {
      // Some services disconnect on an ApiVersions version that they do not know. All of them know version 0.
      this.#openingVersion = 0;
      this.#state.channel.close();
      this.#connect();
    } else if (this.#state.name === "ready") {
      // Do not probe with SaslHandshake again if the last probe also ended in a disconnect.
      this.#endpoint.mayRequireSasl = !this.#endpoint.everAnswered && !this.#sasl;
      const message = `Lost the connection to ${describeNode(this.#node)}: ${reason}.`;
      const lost = new KafkaError("NETWORK_EXCEPTION", message, { retriable: true, cause });
      this.close(this.#sasl?.explainDisconnect(reason, cause) ?? lost, this.load > 0);
    } else {
      this.#unreachable(reason, cause);
    }
  }

  #unreachable(reason: string, cause: unknown): void {
    const message = `Cannot reach ${describeNode(this.#node)}: ${reason}. ${adviceOnUnreachable(this.#node, this.#endpoint)}`;
    this.close(new KafkaError("NETWORK_EXCEPTION", message, { retriable: true, cause }), true);
  }
}
