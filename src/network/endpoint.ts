import type { Context } from "../common/context.ts";
import { hasCode, type KafkaError } from "../common/errors.ts";
import { type Backoff, backoffMs } from "../common/time/backoff.ts";
import { OPENING_VERSION } from "./versions.ts";

/** How long to keep using ApiVersions v0. Reconnections skip the failing attempt, and an upgrade is still noticed. */
const VERSION_FALLBACK_MEMORY_MS = 5 * 60_000;
/**
 * How long a fatal error is reused without reconnecting. Background requests must not retry a wrong password in a loop:
 * brokers log each attempt, and may lock the account.
 */
const FATAL_ERROR_MEMORY_MS = 10_000;
const FATAL_ERRORS = [
  "SASL_AUTHENTICATION_FAILED",
  "UNSUPPORTED_SASL_MECHANISM",
  "SSL_AUTHENTICATION_FAILED",
  "WRONG_PROTOCOL",
  "INVALID_CONFIG",
];

/** The state of one broker address that is kept between connections. */
export class Endpoint {
  readonly backoff: Backoff;
  /** Why the last connection failed. Cleared by the next response. */
  failure: KafkaError | undefined;
  lastAttemptAt = -Infinity;
  everAnswered = false;
  /**
   * The broker disconnected on the first request, as a SASL listener does with a client that has not authenticated. The
   * next connection probes with SaslHandshake.
   */
  mayRequireSasl = false;
  /** Whether no broker has ever responded, and every other bootstrap server has failed. */
  readonly isOnlyBootstrapLeft: () => boolean;
  readonly #context: Context;
  #failedAt = -Infinity;
  #versionFallbackUntil = -Infinity;

  constructor(context: Context, isOnlyBootstrapLeft: () => boolean) {
    this.isOnlyBootstrapLeft = isOnlyBootstrapLeft;
    this.#context = context;
    this.backoff = context.backoff("reconnect");
  }

  get setupTimeoutMs(): number {
    const { settings, random } = this.#context;
    const initialMs = settings["socket.connection.setup.timeout.ms"];
    const maxMs = Math.max(initialMs, settings["socket.connection.setup.timeout.max.ms"]);
    return Math.round(backoffMs(this.backoff.failures + 1, initialMs, maxMs, random));
  }

  /** The version of ApiVersions to open a connection with. */
  get openingVersion(): number {
    return this.#context.clock.now() < this.#versionFallbackUntil ? 0 : OPENING_VERSION;
  }

  /** A recent error that is not retriable, such as a wrong password. A new connection would fail in the same way. */
  get recentFatalError(): KafkaError | undefined {
    const { failure } = this;
    const isFresh = this.#context.clock.now() < this.#failedAt + FATAL_ERROR_MEMORY_MS;
    return isFresh && hasCode(failure, ...FATAL_ERRORS) && !failure.retriable ? failure : undefined;
  }

  rememberVersionFallback(): void {
    this.#versionFallbackUntil = this.#context.clock.now() + VERSION_FALLBACK_MEMORY_MS;
  }

  answered(): void {
    this.everAnswered = true;
    this.mayRequireSasl = false;
    this.failure = undefined;
    this.backoff.reset();
  }

  failed(error: KafkaError): void {
    this.failure = error;
    this.#failedAt = this.#context.clock.now();
    this.backoff.fail();
  }
}
