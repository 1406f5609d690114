import { type Backoff, backoffMs } from "../common/backoff.ts";
import type { Context } from "../common/context.ts";
import type { KafkaError } from "../common/errors.ts";
import { OPENING_VERSION } from "./versions.ts";

/** Long enough to spare reconnections the failed attempt; short enough to notice an upgrade. */
const STEP_DOWN_MEMORY_MS = 5 * 60_000;

/** What is remembered of one address from one connection to the next. */
export class Endpoint {
  readonly backoff: Backoff;
  /** Why the last connection ended, until a request is answered again. */
  failure: KafkaError | undefined;
  lastAttemptAt = -Infinity;
  everAnswered = false;
  readonly #context: Context;
  #steppedDownUntil = -Infinity;

  constructor(context: Context) {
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
    return this.#context.clock.now() < this.#steppedDownUntil ? 0 : OPENING_VERSION;
  }

  rememberStepDown(): void {
    this.#steppedDownUntil = this.#context.clock.now() + STEP_DOWN_MEMORY_MS;
  }

  answered(): void {
    this.everAnswered = true;
    this.failure = undefined;
    this.backoff.reset();
  }

  failed(error: KafkaError): void {
    this.failure = error;
    this.backoff.fail();
  }
}
