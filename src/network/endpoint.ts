import type { Context } from "../common/context.ts";
import { hasCode, type KafkaError } from "../common/errors.ts";
import { type Backoff, backoffMs } from "../common/time/backoff.ts";
import { OPENING_VERSION } from "./versions.ts";

/** Long enough to spare reconnections the failed attempt; short enough to notice an upgrade. */
const VERSION_FALLBACK_MEMORY_MS = 5 * 60_000;
/** Background work must not knock again and again with a wrong password: brokers log each try, and may lock it. */
const FATAL_ERROR_MEMORY_MS = 10_000;
const FATAL_ERRORS = [
  "SASL_AUTHENTICATION_FAILED",
  "UNSUPPORTED_SASL_MECHANISM",
  "SSL_AUTHENTICATION_FAILED",
  "WRONG_PROTOCOL",
  "INVALID_CONFIG",
];

/** What is remembered of one address from one connection to the next. */
export class Endpoint {
  readonly backoff: Backoff;
  /** Why the last connection ended, until a request is answered again. */
  failure: KafkaError | undefined;
  lastAttemptAt = -Infinity;
  everAnswered = false;
  /** It hung up on its first request, as a listener does that wants a login. The next connection asks. */
  mayRequireSasl = false;
  /** Whether the client has never been answered, and has no other address left to try. */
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

  /** The failure that a new connection would meet again, if there was one a moment ago. */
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
