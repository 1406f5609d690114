import { encodeUtf8, toBase64 } from "../../common/bytes.ts";
import { invalidConfig } from "../../common/config/settings.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import type { OAuthBearerToken } from "../../common/sasl.ts";
import type { Clock } from "../../common/time/clock.ts";
import type { TokenSource } from "./oauthbearer.ts";

interface Client {
  readonly id: string;
  readonly secret: string;
  readonly scope: string | undefined;
  readonly audience: string | undefined;
}

interface Answer {
  access_token?: unknown;
  expires_in?: unknown;
  error?: unknown;
}

/** Gets tokens from an OAuth endpoint (RFC 6749, section 4.4). */
export class ClientCredentials implements TokenSource {
  readonly #url: URL;
  readonly #client: Client;
  readonly #clock: Clock;
  #cached: { token: string; until: number } | undefined;

  constructor(url: string, client: Client, clock: Clock) {
    if (!/^https?:\/\/[^/@]+(?:\/|$)/i.test(url) || !URL.canParse(url)) {
      throw invalidConfig(
        '"sasl.oauthbearer.token.endpoint.url" must be an http or https URL, with no password in it.',
      );
    }
    this.#url = new URL(url);
    this.#client = client;
    this.#clock = clock;
  }

  async get(signal: AbortSignal): Promise<OAuthBearerToken> {
    // Use wall time, because the monotonic clock may stop while the machine sleeps.
    const now = this.#clock.wallTime();
    if (this.#cached && now < this.#cached.until) return { token: this.#cached.token };
    const { status, answer } = await this.#ask(signal);
    const token = answer?.access_token;
    if (status === 200 && typeof token === "string") {
      // Cache the token for half its lifetime, so that re-authentication near the end of a session gets a new token.
      this.#cached = { token, until: now + (Number(answer?.expires_in) * 1000) / 2 };
      return { token };
    }
    // Show only the error code: the rest of the response may repeat the request, with its secret.
    const code = /^[a-z_]{1,40}$/.test(String(answer?.error)) && answer?.error ? ` (${answer.error})` : "";
    const isTransient = status >= 500 || status === 408 || status === 429;
    const advice = isTransient ? "" : " Check its URL, and the client's id, secret and scope.";
    throw this.#failure(`answered with status ${status}${code} and no token.${advice}`, isTransient);
  }

  invalidate(): void {
    this.#cached = undefined;
  }

  async #ask(signal: AbortSignal): Promise<{ status: number; answer: Answer | undefined }> {
    const { id, secret, scope, audience } = this.#client;
    try {
      const response = await fetch(this.#url, {
        method: "POST",
        headers: { accept: "application/json", authorization: `Basic ${toBase64(encodeUtf8(`${id}:${secret}`))}` },
        body: new URLSearchParams({
          grant_type: "client_credentials",
          ...(scope && { scope }),
          ...(audience && { audience }),
        }),
        redirect: "manual",
        signal,
      });
      const answer = await response.json().catch((error) => {
        if (error?.name !== "SyntaxError") throw error;
      });
      return { status: response.status, answer: answer as Answer | undefined };
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      // Deno puts the URL in its error message, and the URL's query may hold a secret.
      const reason = messageOf(cause).replaceAll(this.#url.href, this.#url.origin);
      // Runtimes have no common error code for an untrusted certificate, but all their messages say "certificate".
      if (!/certificate/i.test(reason.replaceAll(this.#url.hostname, "")))
        throw this.#failure(`cannot be reached: ${reason}.`, true);
      const advice =
        'The "ssl." settings are for brokers: give a private CA to the runtime, as in NODE_EXTRA_CA_CERTS.';
      throw this.#failure(`is not trusted: ${reason}. ${advice}`, false);
    }
  }

  #failure(what: string, retriable: boolean): KafkaError {
    const message = `The token endpoint ${this.#url.origin}${this.#url.pathname} ${what}`;
    return new KafkaError("SASL_AUTHENTICATION_FAILED", message, { retriable });
  }
}
