import type { Context } from "../../common/context.ts";
import { KafkaError, type KafkaErrorDetails, messageOf } from "../../common/errors.ts";
import type { SaslExchange, SaslMechanism } from "../../common/sasl.ts";
import type { Api, RequestOf, ResponseOf } from "../../protocol/api.ts";
import { SaslAuthenticate } from "../../protocol/apis/sasl-authenticate.ts";
import { SaslHandshake } from "../../protocol/apis/sasl-handshake.ts";
import { errorCodes, errorName } from "../../protocol/error-codes.ts";
import type { QueuedRequest } from "../in-flight-requests.ts";
import { describeNode, type Node } from "../node.ts";
import { RequestFuture } from "../request-future.ts";
import { authenticationError } from "./authentication-error.ts";

/** A mechanism that can report when its credential expires, in wall time. */
export interface ExpiringMechanism extends Pick<SaslMechanism, "name"> {
  authenticate(session: SaslExchange & { setCredentialExpiry(time: number): void }): Promise<void>;
}

export interface SessionListener {
  /** A SASL request is ready to be written, or other requests may be sent again. */
  onChange(): void;
  onFailure(error: KafkaError): void;
}

/** A broker rejects two re-authentications within one second. */
const MIN_REAUTHENTICATION_INTERVAL_MS = 1100;
/** The least time for which a new session is used, so that the requests which waited for it are sent. */
const MIN_USE_MS = 100;

const saslStageErrors = new WeakSet<KafkaError>();

/**
 * Whether the error happened during SASL. Its code does not tell: WRONG_PROTOCOL or a disconnect can happen at any
 * stage.
 */
export function isSaslStageError(error: KafkaError): boolean {
  return saslStageErrors.has(error);
}

/** A retriable copy of an error, from the same stage. */
export function asRetriable(error: KafkaError): KafkaError {
  const copy = new KafkaError(error.code, error.message, { retriable: true, cause: error.cause });
  if (isSaslStageError(error)) saslStageErrors.add(copy);
  return copy;
}

function saslStageError(code: string, message: string, details: KafkaErrorDetails): KafkaError {
  const error = new KafkaError(code, message, details);
  saslStageErrors.add(error);
  return error;
}

/**
 * Authenticates one connection, and re-authenticates it (KIP-368). Re-authentication starts only when a request is
 * waiting and 75 to 85% of the session lifetime has passed. Other requests are held back once the mechanism has its
 * credential, or at 90% of the lifetime.
 *
 * With no mechanism, it only probes whether the listener requires SASL.
 */
export class SaslSession {
  /** The next SASL request. It is sent once no request is in flight; the broker would answer those first anyway. */
  next: QueuedRequest | undefined;
  readonly #context: Context;
  readonly #node: Node;
  readonly #mechanism: ExpiringMechanism | undefined;
  readonly #listener: SessionListener;
  readonly #closed = new AbortController();
  #reauthenticateAt = -Infinity;
  #holdAt = -Infinity;
  #isReauthentication = false;
  /**
   * The deadline of the mechanism's current step. Infinity while we wait for the broker; undefined when not
   * authenticating.
   */
  #stepEndsAt: number | undefined;

  constructor(context: Context, node: Node, mechanism: ExpiringMechanism | undefined, listener: SessionListener) {
    this.#context = context;
    this.#node = node;
    this.#mechanism = mechanism;
    this.#listener = listener;
  }

  /** Whether a normal request may be written now. Starts authentication if that is due. */
  maySend(now: number): boolean {
    if (now >= this.#reauthenticateAt && this.#stepEndsAt === undefined) {
      this.#startStep();
      void Promise.resolve().then(() => this.#run());
    }
    return now < this.#holdAt;
  }

  takeNext(): QueuedRequest | undefined {
    const { next } = this;
    this.next = undefined;
    return next;
  }

  /** When the connection's timer should next fire for this session. */
  dueAt(hasWaitingRequests: boolean, now: number): number {
    return this.#stepEndsAt ?? (hasWaitingRequests && now < this.#reauthenticateAt ? this.#reauthenticateAt : Infinity);
  }

  expire(now: number): void {
    if (now < (this.#stepEndsAt ?? Infinity)) return;
    this.#fail(new Error(`there was no credential after ${this.#context.settings["request.timeout.ms"]} ms`));
  }

  /** The error to report if the broker disconnects during the first authentication. Undefined at any other time. */
  explainDisconnect(reason: string, cause: unknown): KafkaError | undefined {
    if (!this.#mechanism || this.#isReauthentication || this.#stepEndsAt !== Infinity) return undefined;
    const message = `${this.#errorPrefix} The connection was lost: ${reason}. Check the credentials: some services refuse them that way.`;
    return saslStageError("NETWORK_EXCEPTION", message, { retriable: true, cause });
  }

  close(error: KafkaError): void {
    this.#closed.abort(error);
    this.takeNext()?.future.raise(error);
  }

  async #run(): Promise<void> {
    try {
      if (this.#mechanism) await this.#authenticate(this.#mechanism);
      else await this.#probe();
    } catch (error) {
      return this.#fail(error);
    }
    this.#isReauthentication = true;
    this.#stepEndsAt = undefined;
    this.#listener.onChange();
  }

  async #authenticate(mechanism: ExpiringMechanism): Promise<void> {
    const { clock, random } = this.#context;
    let handshake: Promise<void> | undefined;
    let askedAt = 0;
    let grantedMs = 0;
    let credentialMs = Infinity;
    await mechanism.authenticate({
      host: this.#node.host,
      port: this.#node.port,
      signal: this.#closed.signal,
      setCredentialExpiry(time) {
        // If our clock says that the credential has already expired, ignore the expiry and let the broker decide.
        if (time > clock.wallTime()) credentialMs = time - clock.wallTime();
      },
      exchange: async (authBytes) => {
        handshake ??= this.#handshake(mechanism.name);
        await handshake;
        askedAt = clock.now();
        const answer = await this.#send(SaslAuthenticate, { authBytes });
        if (answer.errorCode !== errorCodes.NONE) {
          throw authenticationError(
            `It says: ${(answer.errorMessage ?? errorName(answer.errorCode)).replace(/\.?$/, ".")}`,
          );
        }
        grantedMs = Number(answer.sessionLifetimeMs);
        return answer.authBytes;
      },
    });
    if (!handshake) throw authenticationError("The mechanism returned without calling exchange.");
    // A session lifetime of 0 means that the broker does not support re-authentication.
    const lifetimeMs = grantedMs > 0 ? Math.min(grantedMs, credentialMs) : Infinity;
    this.#reauthenticateAt = Math.max(
      askedAt + lifetimeMs * (0.75 + 0.1 * random()),
      clock.now() + MIN_REAUTHENTICATION_INTERVAL_MS,
    );
    this.#holdAt = Math.max(askedAt + lifetimeMs * 0.9, clock.now() + MIN_USE_MS);
  }

  async #handshake(mechanism: string): Promise<void> {
    this.#holdAt = -Infinity;
    const { errorCode, mechanisms } = await this.#send(SaslHandshake, { mechanism });
    if (errorCode === errorCodes.NONE) return;
    if (errorCode === errorCodes.UNSUPPORTED_SASL_MECHANISM) {
      const message = `It offers ${mechanisms.join(", ")}: set "sasl.mechanism" to match.`;
      throw new KafkaError("UNSUPPORTED_SASL_MECHANISM", message);
    }
    const message = `This listener does not take SASL (${errorName(errorCode)}). Check the port and "security.protocol".`;
    throw new KafkaError("WRONG_PROTOCOL", message);
  }

  async #probe(): Promise<void> {
    const { errorCode, mechanisms } = await this.#send(SaslHandshake, { mechanism: "" });
    this.#reauthenticateAt = this.#holdAt = Infinity;
    if (errorCode !== errorCodes.UNSUPPORTED_SASL_MECHANISM || mechanisms.length === 0) return;
    const needed = `SASL_${this.#context.settings["security.protocol"]}`;
    const message = `It requires SASL (${mechanisms.join(", ")}). Set "security.protocol" to ${needed}, or use another port.`;
    throw new KafkaError("WRONG_PROTOCOL", message);
  }

  async #send<A extends Api>(api: A, body: RequestOf<A>): Promise<ResponseOf<A>> {
    this.#closed.signal.throwIfAborted();
    const future = new RequestFuture<unknown>();
    const timeoutMs = this.#context.settings["request.timeout.ms"];
    this.next = { api, build: () => body, maxVersion: Infinity, timeoutMs, future };
    this.#stepEndsAt = Infinity;
    this.#listener.onChange();
    const response = await future;
    this.#startStep();
    this.#listener.onChange();
    return response as ResponseOf<A>;
  }

  #startStep(): void {
    this.#stepEndsAt = this.#context.clock.now() + this.#context.settings["request.timeout.ms"];
  }

  get #errorPrefix(): string {
    const broker = describeNode(this.#node);
    return this.#mechanism
      ? `Cannot authenticate to ${broker} with ${this.#mechanism.name}.`
      : `Cannot talk to ${broker}.`;
  }

  #fail(error: unknown): void {
    const failed = this.#errorPrefix;
    if (error instanceof KafkaError) {
      // A new connection may succeed where re-authentication cannot, for example if the principal has changed.
      const retriable = error.retriable || this.#isReauthentication;
      this.#listener.onFailure(saslStageError(error.code, `${failed} ${error.message}`, { retriable }));
    } else {
      const message = `${failed} Getting its credential failed: ${messageOf(error)}`;
      this.#listener.onFailure(
        saslStageError("SASL_AUTHENTICATION_FAILED", message, { retriable: true, cause: error }),
      );
    }
  }
}
