import type { OAuthBearerTokenProvider, SaslMechanism } from "../sasl.ts";
import { boolean, type Flag, hasMethods, oneOf, type Setting, type Settings, text } from "./settings.ts";

type Protocol = "PLAINTEXT" | "SSL" | "SASL_PLAINTEXT" | "SASL_SSL";
type MechanismName = "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" | "OAUTHBEARER";

/** TLS and SASL, in Java's spellings and in librdkafka's. A file may hold PEM, DER, PKCS#12 or JKS: its content tells. */
export interface SecurityConfig {
  /** Whether connections use TLS (`SSL`), log in (`SASL_PLAINTEXT`), or both. Required with any other key here. @default "PLAINTEXT" */
  "security.protocol"?: Protocol | Lowercase<Protocol>;

  /** A file of the certificates to trust, in place of the runtime's. */
  "ssl.truststore.location"?: string;
  /** The password of that file. */
  "ssl.truststore.password"?: string;
  /** The certificates to trust, as PEM. */
  "ssl.truststore.certificates"?: string;
  /** A file with the client's private key and certificate, for mutual TLS. */
  "ssl.keystore.location"?: string;
  /** The password of that file. */
  "ssl.keystore.password"?: string;
  /** The client's private key, as PEM. */
  "ssl.keystore.key"?: string;
  /** The client's certificate and those that sign it, as PEM. */
  "ssl.keystore.certificate.chain"?: string;
  /** The password of the private key. By default, that of its store. */
  "ssl.key.password"?: string;
  /** `""` or `"none"` accepts a trusted certificate whatever host it names. @default "https" */
  "ssl.endpoint.identification.algorithm"?: "https" | "HTTPS" | "none" | "";
  /** The versions of TLS to allow, with commas. @default "TLSv1.2,TLSv1.3" */
  "ssl.enabled.protocols"?: string;
  /** The cipher suites to allow, by Java's or OpenSSL's names. By default, the runtime's. */
  "ssl.cipher.suites"?: string;
  /** librdkafka's name for `ssl.truststore.location`. It may be a directory, or `"probe"` for the runtime's own. */
  "ssl.ca.location"?: string;
  /** librdkafka's name for `ssl.truststore.certificates`. */
  "ssl.ca.pem"?: string;
  /** A file with the client's certificate. */
  "ssl.certificate.location"?: string;
  /** librdkafka's name for `ssl.keystore.certificate.chain`. */
  "ssl.certificate.pem"?: string;
  /** A file with the client's private key. */
  "ssl.key.location"?: string;
  /** librdkafka's name for `ssl.keystore.key`. */
  "ssl.key.pem"?: string;
  /** False accepts any certificate, so that anyone on the way can read and change the traffic. @default true */
  "enable.ssl.certificate.verification"?: Flag;

  /** How to log in: a name, or a mechanism of your own. Needed unless the other settings leave only one. */
  "sasl.mechanism"?: MechanismName | SaslMechanism;
  /** librdkafka's name for `sasl.mechanism`. */
  "sasl.mechanisms"?: MechanismName;
  /** For PLAIN and SCRAM. */
  "sasl.username"?: string;
  /** For PLAIN and SCRAM. */
  "sasl.password"?: string;
  /** Java's line with a login module and its options, in place of the other credentials. */
  "sasl.jaas.config"?: string;
  /** For OAUTHBEARER: gives a token. It is asked at every login, and again if it throws. */
  "sasl.oauthbearer.token.provider"?: OAuthBearerTokenProvider;
  /** For OAUTHBEARER: where to get a token with client credentials. */
  "sasl.oauthbearer.token.endpoint.url"?: string;
  /** The client's id at that endpoint. */
  "sasl.oauthbearer.client.credentials.client.id"?: string;
  /** The client's secret at that endpoint. */
  "sasl.oauthbearer.client.credentials.client.secret"?: string;
  /** librdkafka's name for `sasl.oauthbearer.client.credentials.client.id`. */
  "sasl.oauthbearer.client.id"?: string;
  /** librdkafka's name for `sasl.oauthbearer.client.credentials.client.secret`. */
  "sasl.oauthbearer.client.secret"?: string;
  /** The scope to ask that endpoint for. */
  "sasl.oauthbearer.scope"?: string;
  /** Whether the id and secret are URL-encoded in the request's header, as RFC 6749 has it. @default false */
  "sasl.oauthbearer.header.urlencode"?: Flag;
  /** SASL extensions to send with a token: `logicalCluster=lkc-1,identityPoolId=pool-2`. */
  "sasl.oauthbearer.extensions"?: string;
}

/** Empty means not set, as a template's unfilled line does. */
const optional = text("");

const mechanism: Setting<string | SaslMechanism> = {
  accepts: "the name of a mechanism, or an object with a name and the method authenticate",
  default: "",
  parse: (value) =>
    typeof value === "string" || (hasMethods<SaslMechanism>(value, "authenticate") && typeof value.name === "string")
      ? value
      : undefined,
};

const tokenProvider: Setting<OAuthBearerTokenProvider | null> = {
  accepts: "a function that gives { token }",
  default: null,
  parse: (value) => (typeof value === "function" ? (value as OAuthBearerTokenProvider) : undefined),
};

export const securitySettings = {
  "security.protocol": oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
  "ssl.truststore.location": optional,
  "ssl.truststore.password": optional,
  "ssl.truststore.certificates": optional,
  "ssl.keystore.location": optional,
  "ssl.keystore.password": optional,
  "ssl.keystore.key": optional,
  "ssl.keystore.certificate.chain": optional,
  "ssl.key.password": optional,
  "ssl.endpoint.identification.algorithm": oneOf("https", "none", ""),
  "ssl.enabled.protocols": optional,
  "ssl.cipher.suites": optional,
  "ssl.ca.location": optional,
  "ssl.ca.pem": optional,
  "ssl.certificate.location": optional,
  "ssl.certificate.pem": optional,
  "ssl.key.location": optional,
  "ssl.key.pem": optional,
  "enable.ssl.certificate.verification": boolean(true),
  "sasl.mechanism": mechanism,
  "sasl.mechanisms": optional,
  "sasl.username": optional,
  "sasl.password": optional,
  "sasl.jaas.config": optional,
  "sasl.oauthbearer.token.provider": tokenProvider,
  "sasl.oauthbearer.token.endpoint.url": optional,
  "sasl.oauthbearer.client.credentials.client.id": optional,
  "sasl.oauthbearer.client.credentials.client.secret": optional,
  "sasl.oauthbearer.client.id": optional,
  "sasl.oauthbearer.client.secret": optional,
  "sasl.oauthbearer.scope": optional,
  "sasl.oauthbearer.header.urlencode": boolean(false),
  "sasl.oauthbearer.extensions": optional,
} satisfies Record<keyof SecurityConfig, Setting<unknown>>;

export type SecuritySettings = Settings<typeof securitySettings>;

/** The keys with this prefix that have been given something other than their default. */
export function keysSet(settings: SecuritySettings, prefix: RegExp): string[] {
  return Object.entries(securitySettings)
    .filter(([key, setting]) => prefix.test(key) && settings[key as keyof SecuritySettings] !== setting.default)
    .map(([key]) => key);
}
