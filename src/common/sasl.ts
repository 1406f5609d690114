import type { Address } from "./transport.ts";

/** A SASL mechanism. To use your own, give it as `sasl.mechanism`. */
export interface SaslMechanism {
  /** The name in the broker's `sasl.enabled.mechanisms`. */
  readonly name: string;
  /**
   * Called for each connection, and again before its session expires. Fetch credentials before the first `exchange`,
   * because other requests wait from then on. If this throws, it is retried, unless the error is a `KafkaError` that is
   * not `retriable`.
   */
  authenticate(session: SaslExchange): Promise<void>;
}

export interface SaslExchange extends Address {
  /** Sends a message to the broker and returns its response. Rejects if authentication fails. */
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

/** The part of the npm package `kerberos` that GSSAPI uses. All tokens are base64. */
export interface KerberosLibrary {
  initializeClient(service: string, options: { principal?: string }): Promise<KerberosClient>;
}

export interface KerberosClient {
  readonly contextComplete: boolean;
  /** The client's principal, once the context is complete. */
  readonly username: string;
  step(challenge: string): Promise<string | null>;
  wrap(message: string): Promise<string>;
  unwrap(message: string): Promise<string>;
}
