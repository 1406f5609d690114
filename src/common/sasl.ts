import type { Address } from "./transport.ts";

/** A way to log in. Set `sasl.mechanism` to one of your own. */
export interface SaslMechanism {
  /** As the broker's `sasl.enabled.mechanisms` has it. */
  readonly name: string;
  /**
   * Is called for each connection, and again before its session ends. Get any credential before the first `exchange`,
   * from which on other requests wait. What this throws is tried again, unless it is a `KafkaError` that is not `retriable`.
   */
  authenticate(session: SaslExchange): Promise<void>;
}

export interface SaslExchange extends Address {
  /** Sends a message to the broker and gives its answer. Rejects if the broker refuses the login. */
  exchange(message: Uint8Array): Promise<Uint8Array>;
  /** Aborted when the connection closes. */
  readonly signal: AbortSignal;
}

export interface OAuthBearerToken {
  token: string;
  /** Milliseconds since 1970. A session is renewed before then, even if the broker would let it last longer. */
  expiresAt?: number;
  /** SASL extensions (KIP-342), such as Confluent's `logicalCluster`. */
  extensions?: Record<string, string>;
}

export type OAuthBearerTokenProvider = () => OAuthBearerToken | Promise<OAuthBearerToken>;
