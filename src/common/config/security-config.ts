import type { KerberosLibrary, OAuthBearerTokenProvider, SaslMechanism } from "../sasl.ts";
import {
  boolean,
  type Flag,
  hasMethods,
  oneOf,
  type Setting,
  type Settings,
  type SettingsOf,
  text,
} from "./settings.ts";

type Protocol = "PLAINTEXT" | "SSL" | "SASL_PLAINTEXT" | "SASL_SSL";
type MechanismName = "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512" | "OAUTHBEARER" | "GSSAPI";

/** TLS and SASL, with Java's keys and librdkafka's. A file's format (PEM, DER, PKCS#12 or JKS) is detected. */
export interface SecurityConfig {
  /** TLS (`SSL`), SASL (`SASL_PLAINTEXT`), or both. Required if any TLS or SASL key is set. @default "PLAINTEXT" */
  "security.protocol"?: Protocol | Lowercase<Protocol>;

  /** A truststore file, used instead of the runtime's CAs. */
  "ssl.truststore.location"?: string;
  /** The truststore's password. */
  "ssl.truststore.password"?: string;
  /** The certificates to trust, as PEM. */
  "ssl.truststore.certificates"?: string;
  /** A file with the client's private key and certificate, for mutual TLS. */
  "ssl.keystore.location"?: string;
  /** The keystore's password. */
  "ssl.keystore.password"?: string;
  /** The client's private key, as PEM. */
  "ssl.keystore.key"?: string;
  /** The client's certificate chain, as PEM. */
  "ssl.keystore.certificate.chain"?: string;
  /** The password of the private key. By default, the keystore's password. */
  "ssl.key.password"?: string;
  /** `""` or `"none"` accepts a trusted certificate for any host name. @default "https" */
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
  /** False accepts any certificate, so that an attacker can read and change the traffic. @default true */
  "enable.ssl.certificate.verification"?: Flag;

  /** A SASL mechanism's name, or your own mechanism. Required unless the other settings imply one. */
  "sasl.mechanism"?: MechanismName | SaslMechanism;
  /** librdkafka's name for `sasl.mechanism`. */
  "sasl.mechanisms"?: MechanismName;
  /** For PLAIN and SCRAM. */
  "sasl.username"?: string;
  /** For PLAIN and SCRAM. */
  "sasl.password"?: string;
  /** Java's JAAS entry: a login module and its options. Use it instead of the other credential keys. */
  "sasl.jaas.config"?: string;
  /** For OAUTHBEARER: returns a token. It is called for every authentication, and retried if it throws. */
  "sasl.oauthbearer.token.provider"?: OAuthBearerTokenProvider;
  /** For OAUTHBEARER: where to get a token with client credentials. */
  "sasl.oauthbearer.token.endpoint.url"?: string;
  /** The client's id at the token endpoint. */
  "sasl.oauthbearer.client.credentials.client.id"?: string;
  /** The client's secret at the token endpoint. */
  "sasl.oauthbearer.client.credentials.client.secret"?: string;
  /** librdkafka's name for `sasl.oauthbearer.client.credentials.client.id`. */
  "sasl.oauthbearer.client.id"?: string;
  /** librdkafka's name for `sasl.oauthbearer.client.credentials.client.secret`. */
  "sasl.oauthbearer.client.secret"?: string;
  /** The scope to request from the token endpoint. */
  "sasl.oauthbearer.scope"?: string;
  /** Whether the id and secret are URL-encoded in the request's header, as RFC 6749 requires. @default false */
  "sasl.oauthbearer.header.urlencode"?: Flag;
  /** SASL extensions to send with a token: `logicalCluster=lkc-1,identityPoolId=pool-2`. */
  "sasl.oauthbearer.extensions"?: string;
  /** For GSSAPI: the npm package `kerberos`, as `import kerberos from "kerberos"` gives it. */
  "sasl.kerberos.library"?: KerberosLibrary;
  /** The first part of the brokers' principals, as in `kafka/host@REALM`. @default "kafka" */
  "sasl.kerberos.service.name"?: string;
  /** The principal to authenticate as. By default, that of the ticket cache. */
  "sasl.kerberos.principal"?: string;
  /** The principal's keytab. The environment variable KRB5_CLIENT_KTNAME must name the same file. */
  "sasl.kerberos.keytab"?: string;
}

/** An empty string means not set, since config templates often leave these keys blank. */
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

const kerberosLibrary: Setting<KerberosLibrary | null> = {
  accepts: 'the npm package "kerberos" itself, as an import gives it',
  default: null,
  parse: (value) => (hasMethods<KerberosLibrary>(value, "initializeClient") ? value : undefined),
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
  "sasl.username": optional,
  "sasl.password": optional,
  "sasl.jaas.config": optional,
  "sasl.oauthbearer.token.provider": tokenProvider,
  "sasl.oauthbearer.token.endpoint.url": optional,
  "sasl.oauthbearer.client.credentials.client.id": optional,
  "sasl.oauthbearer.client.credentials.client.secret": optional,
  "sasl.oauthbearer.scope": optional,
  "sasl.oauthbearer.header.urlencode": boolean(false),
  "sasl.oauthbearer.extensions": optional,
  "sasl.kerberos.library": kerberosLibrary,
  "sasl.kerberos.service.name": optional,
  "sasl.kerberos.principal": optional,
  "sasl.kerberos.keytab": optional,
} satisfies SettingsOf<SecurityConfig>;

export type SecuritySettings = Settings<typeof securitySettings>;

/** The keys that match `prefix` and are not at their default. */
export function keysSet(settings: SecuritySettings, prefix: RegExp): string[] {
  return Object.entries(securitySettings)
    .filter(([key, setting]) => prefix.test(key) && settings[key as keyof SecuritySettings] !== setting.default)
    .map(([key]) => key);
}
