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
export const FATAL_ERRORS = [
  "SASL_AUTHENTICATION_FAILED",
  "UNSUPPORTED_SASL_MECHANISM",
  "SSL_AUTHENTICATION_FAILED",
  "WRONG_PROTOCOL",
  "INVALID_CONFIG",
];

/** Refusals that are further apart than this do not count as one lasting refusal. */
const REFUSAL_GAP_MS = 30_000;

/** What an endpoint needs to know about the client's other endpoints. */
export interface EndpointOwner {
  /** Whether no broker has ever responded, and every other bootstrap server has failed. */
  isOnlyBootstrapLeft(): boolean;
  /** For how long this kind of refusal is retried. */
  retryMsFor(error: KafkaError): number;
}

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
  /** For each kind of lookup, the number of the last one that was sent here. */
  readonly lastLookups = new Map<string, number>();
  readonly #context: Context;
  readonly #owner: EndpointOwner;
  /** When the current series of refusals began, and when the last one came. */
  #refusals: { readonly since: number; readonly lastAt: number } | undefined;
  #failedAt = -Infinity;
  #versionFallbackUntil = -Infinity;

  constructor(context: Context, owner: EndpointOwner) {
    this.#owner = owner;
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

  hasFailedSince(time: number): boolean {
    return this.failure !== undefined && this.#failedAt >= time;
  }

  isOnlyBootstrapLeft(): boolean {
    return this.#owner.isOnlyBootstrapLeft();
  }

  /**
   * Whether an error that is fatal for a new client should be retried. Services refuse valid credentials under load, and
   * a certificate may be replaced a moment before its key or its CA.
   */
  shouldRetry(error: KafkaError): boolean {
    if (error.retriable || !FATAL_ERRORS.includes(error.code)) return false;
    const now = this.#context.clock.now();
    const gapMs = REFUSAL_GAP_MS + this.#context.settings["reconnect.backoff.max.ms"];
    const since = this.#refusals && now - this.#refusals.lastAt <= gapMs ? this.#refusals.since : now;
    this.#refusals = { since, lastAt: now };
    return now - since < this.#owner.retryMsFor(error);
  }

  rememberVersionFallback(): void {
    this.#versionFallbackUntil = this.#context.clock.now() + VERSION_FALLBACK_MEMORY_MS;
  }

  answered(): void {
    this.everAnswered = true;
    this.mayRequireSasl = false;
    this.failure = undefined;
    this.#refusals = undefined;
    this.backoff.reset();
  }

  failed(error: KafkaError): void {
    this.failure = error;
    this.#failedAt = this.#context.clock.now();
    this.backoff.fail();
  }
}
