import { setTimeout as delay } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import { platform } from "#platform";
import type { ClientConfig } from "../common/config/client-config.ts";
import type { Platform } from "../common/context.ts";
import { hasCode, isRetriable, KafkaError, messageOf } from "../common/errors.ts";
import { formatAddress, type Transport } from "../common/transport.ts";
import { adviceFor } from "./advice.ts";
import { Bootstrap, type BrokersFunction } from "./bootstrap.ts";
import {
  KafkaJSConnectionError,
  KafkaJSNonRetriableError,
  KafkaJSNumberOfRetriesExceeded,
  KafkaJSSASLAuthenticationError,
} from "./errors.ts";
import { type ClientKind, Emitter, requestEvents } from "./events.ts";
import { Grace } from "./grace.ts";
import { type Logger, lineLogger, type logCreator, type logLevel } from "./logger.ts";
import type { TopicOffsets } from "./producer/types.ts";
import { MAX_TIMEOUT_MS, Retry, type RetryOptions } from "./retry.ts";
import { type Mechanism, mechanismOf, type SASLOptions } from "./sasl.ts";
import { type ISocketFactory, transportOf } from "./sockets.ts";

export interface KafkaConfig {
  /** Each is `host:port`. A function is called at `connect`, and again when connections fail. */
  brokers: string[] | BrokersFunction;
  ssl?: ConnectionOptions | boolean;
  sasl?: SASLOptions | Mechanism;
  /** @default "kafkajs" */
  clientId?: string;
  /** How long connecting may take, in ms. It doubles after each failure. @default 10000 */
  connectionTimeout?: number;
  /** Has no effect: `requestTimeout` limits each step of an authentication. */
  authenticationTimeout?: number;
  /** Has no effect: a session is renewed after 75 to 85% of its lifetime. */
  reauthenticationThreshold?: number;
  /** How long a broker may take to answer, in ms. @default 30000 */
  requestTimeout?: number;
  /** @default true */
  enforceRequestTimeout?: boolean;
  retry?: RetryOptions;
  socketFactory?: ISocketFactory;
  /** @default logLevel.INFO */
  logLevel?: logLevel;
  logCreator?: logCreator;
}

/** @internal What the clients of one `Kafka` share. */
export interface Shared {
  readonly config: KafkaConfig;
  readonly logger: Logger;
  /** The running consumers. Each is told of the offsets that a transaction has committed. */
  readonly offsetListeners: Set<(groupId: string, topics: readonly TopicOffsets[]) => void>;
}

interface ClientOptions {
  readonly retry?: RetryOptions;
  readonly metadataMaxAge?: number;
}

type Create<T> = (config: ClientConfig, platform: Platform) => T;

interface Connectable {
  connect(options: { timeoutMs: number; signal: AbortSignal }): Promise<void>;
  close(): Promise<void>;
}

const NAMESPACES = { producer: "Producer", consumer: "Consumer", admin: "Admin" };
/** However few the retries, a broker that has begun to answer gets this long for authentication and metadata. */
const ANSWERING_TIMEOUT_MS = 10_000;
/** A `connect` that nobody awaits would reject, so `disconnect` lets one finish that is nearly done. */
const CONNECT_GRACE_MS = 2000;
/** Days, and still far enough below the largest timeout that other timeouts can be added to it. */
const UNENFORCED_TIMEOUT_MS = 2 ** 29;

/** @internal What a producer, a consumer and an admin have in common: a logger, events, and the way to connect. */
export class Client {
  readonly logger: Logger;
  readonly emitter: Emitter;
  readonly retry: Retry;
  readonly clientId: string;
  readonly requestTimeoutMs: number;
  /** `disconnect` starts it. */
  readonly connecting = new Grace(CONNECT_GRACE_MS);
  readonly #shared: Shared;
  readonly #kind: ClientKind;
  readonly #options: ClientOptions;
  #responses = 0;

  constructor(shared: Shared, kind: ClientKind, events: Record<string, string>, options: ClientOptions = {}) {
    const { clientId, retry, requestTimeout, enforceRequestTimeout } = shared.config;
    this.#shared = shared;
    this.#kind = kind;
    this.#options = options;
    this.logger = shared.logger.namespace(NAMESPACES[kind]);
    this.emitter = new Emitter(kind, events, this.logger);
    this.retry = new Retry({ ...retry, ...options.retry });
    this.clientId = clientId ?? "kafkajs";
    this.requestTimeoutMs = enforceRequestTimeout === false ? UNENFORCED_TIMEOUT_MS : wholeMs(requestTimeout || 30_000);
  }

  /** How long one call may take with its retries. It is the `default.api.timeout.ms` of `open`. */
  get callTimeoutMs(): number {
    return wholeMs(this.retry.totalWaitMs + this.requestTimeoutMs);
  }

  /** Creates one of our clients and connects it. It emits no event, and its errors are kafkajs's. */
  open<T extends Connectable>(create: Create<T>): Promise<T> {
    return this.#unlessDisconnected(async (signal) => this.#connect(await this.#create(create, signal), signal));
  }

  /** Like `open`, but the first call that needs a broker connects. */
  create<T>(create: Create<T>): Promise<T> {
    return this.#unlessDisconnected((signal) => this.#create(create, signal));
  }

  #unlessDisconnected<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.connecting.run((signal) =>
      work(signal).catch((error) => {
        throw signal.aborted
          ? new KafkaJSNonRetriableError(`The ${this.#kind} was disconnected before a broker answered`)
          : error;
      }),
    );
  }

  async #connect<T extends Connectable>(opened: T, signal: AbortSignal): Promise<T> {
    const responsesBefore = this.#responses;
    const timeoutMs = wholeMs(this.retry.totalWaitMs + Math.max(this.#shared.config.connectionTimeout ?? 0, 1000));
    const restMs = Math.min(this.requestTimeoutMs, ANSWERING_TIMEOUT_MS) - timeoutMs;
    try {
      await opened.connect({ timeoutMs, signal }).catch((error) => {
        if (!hasCode(error, "TIMEOUT") || this.#responses === responsesBefore || restMs <= 0) throw error;
        return opened.connect({ timeoutMs: restMs, signal });
      });
      return opened;
    } catch (error) {
      await opened.close();
      throw this.#connectError(error);
    }
  }

  async #create<T>(create: Create<T>, signal: AbortSignal): Promise<T> {
    const { brokers, ssl, sasl, socketFactory, connectionTimeout } = this.#shared.config;
    const bootstrap = new Bootstrap(brokers, platform.clock);
    await this.#load(bootstrap, signal);
    const transport = transportOf(ssl, socketFactory) ?? platform.transport;
    const onFailure = () => bootstrap.refresh((error) => this.logger.warn(messageOf(error)));
    const config: ClientConfig = {
      "bootstrap.servers": bootstrap.addresses.map(formatAddress),
      "client.id": this.clientId,
      "security.protocol": `${sasl ? "SASL_" : ""}${ssl ? "SSL" : "PLAINTEXT"}`,
      "sasl.mechanism": sasl ? mechanismOf(sasl, this.#shared.logger) : undefined,
      "request.timeout.ms": this.requestTimeoutMs,
      "default.api.timeout.ms": this.callTimeoutMs,
      "socket.connection.setup.timeout.ms": connectionTimeout ? wholeMs(connectionTimeout) : undefined,
      "metadata.max.age.ms": this.#options.metadataMaxAge,
      transport: typeof brokers === "function" ? reportingFailures(transport, onFailure) : transport,
      logger: lineLogger(this.logger),
    };
    const events = requestEvents(this.emitter, this.#kind, this.clientId, platform.clock);
    const onResponse: typeof events.onResponse = (broker, request, size) => {
      this.#responses++;
      events.onResponse(broker, request, size);
    };
    try {
      return create(config, {
        ...platform,
        bootstrapServers: () => bootstrap.addresses,
        observer: { ...events, onResponse },
      });
    } catch (error) {
      throw error instanceof KafkaError ? new KafkaJSNonRetriableError(error.message, { cause: error }) : error;
    }
  }

  async #load(bootstrap: Bootstrap, signal: AbortSignal): Promise<void> {
    for (let retryCount = 0; ; retryCount++) {
      try {
        return await bootstrap.load();
      } catch (error) {
        if (!(error instanceof KafkaJSConnectionError)) throw error;
        const retryTime = this.retry.waitMs(retryCount);
        if (retryCount >= this.retry.retries)
          throw new KafkaJSNumberOfRetriesExceeded(error, { retryCount, retryTime });
        this.logger.error(error.message, { retryCount, retryTime });
        await delay(retryTime, undefined, { signal });
      }
    }
  }

  #connectError(error: unknown): unknown {
    if (!(error instanceof KafkaError)) return error;
    const message = adviceFor(error.message);
    if (hasCode(error, "SASL_AUTHENTICATION_FAILED", "UNSUPPORTED_SASL_MECHANISM")) {
      // Programs match the start of kafkajs's text, where "scram-sha-256" is "SCRAM SHA256".
      const mechanism = this.#shared.config.sasl?.mechanism.toUpperCase().replace("SCRAM-SHA-", "SCRAM SHA");
      const text = mechanism ? `SASL ${mechanism} authentication failed: ${message}` : message;
      return new KafkaJSSASLAuthenticationError(text, { cause: error });
    }
    const failure = new KafkaJSConnectionError(`Connection error: ${message}`, { cause: error });
    if (!isRetriable(error) && !hasCode(error, "TIMEOUT")) return failure;
    return new KafkaJSNumberOfRetriesExceeded(failure, this.retry.exhausted);
  }
}

/** Programs pass fractions and `Infinity`, which our settings refuse. */
export function wholeMs(ms: number): number {
  return Math.min(Math.ceil(ms), MAX_TIMEOUT_MS);
}

/** Calls `onFailure` for each socket that ends, from either side, before it has connected. */
function reportingFailures(transport: Transport, onFailure: () => void): Transport {
  const connect: Transport["connect"] = (address, listener) => {
    let isConnected = false;
    const socket = transport.connect(address, {
      ...listener,
      onConnect() {
        isConnected = true;
        listener.onConnect();
      },
    });
    return {
      write: (bytes) => socket.write(bytes),
      close() {
        socket.close();
        if (!isConnected) onFailure();
      },
    };
  };
  return { connect, connectTls: connect };
}
