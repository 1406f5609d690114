// Keys of Java and librdkafka that we cannot honour, and that would do harm if they were ignored.

type Resolved = Record<string, unknown>;

export interface Refusal {
  /** In a pattern, `*` stands for any text. */
  readonly keys: readonly string[];
  /** Whether the key would count for this client. One file may serve clients of several kinds. */
  appliesTo(settings: Resolved): boolean;
  /** Values that ask only for what we do anyway. A blank value and "false" always do. */
  readonly harmless?: RegExp;
  /** Completes "... is not supported: ". */
  readonly advice: string;
}

const anyClient = () => true;
const consumer = (settings: Resolved) => "group.id" in settings;
const producer = (settings: Resolved) => "acks" in settings;
const tls = (settings: Resolved) => String(settings["security.protocol"]).endsWith("SSL");
/** A token provider or a mechanism of the user's own takes the place of whatever else would find the credentials. */
const builtInSasl = (settings: Resolved) =>
  String(settings["security.protocol"]).startsWith("SASL") &&
  typeof settings["sasl.mechanism"] === "string" &&
  settings["sasl.oauthbearer.token.provider"] === null;

const OWN_TOKENS = 'Get the token in a "sasl.oauthbearer.token.provider".';
const OWN_TLS = 'Remove it, or set up TLS in a "transport" of your own.';

export const REFUSALS: readonly Refusal[] = [
  {
    keys: ["bootstrap.controllers"],
    appliesTo: anyClient,
    advice: 'this client talks only to brokers. Use "bootstrap.servers" alone.',
  },
  {
    keys: ["interceptor.classes", "plugin.library.paths"],
    appliesTo: (settings) => consumer(settings) || producer(settings),
    harmless: /^(?:io\.confluent\.monitoring\.clients\.interceptor\.\w+(?:[\s,]+|$))+$|^monitoring-interceptor$/,
    advice: 'plug-ins cannot be loaded, and one may encrypt or change records. Use "interceptors", or leave it empty.',
  },
  {
    keys: ["transaction.two.phase.commit.enable"],
    appliesTo: producer,
    advice: "a transaction cannot be prepared for another coordinator (KIP-939).",
  },
  {
    keys: ["enable.gapless.guarantee"],
    appliesTo: producer,
    advice: "the producer goes on after a failed record. Use a transaction, or stop at the first error.",
  },
  {
    keys: ["internal.throw.on.fetch.stable.offset.unsupported"],
    appliesTo: consumer,
    advice: "the consumer does not refuse brokers older than Kafka 2.5.",
  },
  {
    keys: ["topic.blacklist"],
    appliesTo: consumer,
    advice: "leave those topics out of the subscription.",
  },
  {
    keys: ["offset.store.method"],
    appliesTo: consumer,
    harmless: /^broker$/i,
    advice: "offsets are committed only to the broker.",
  },
  {
    keys: ["group.protocol.type"],
    appliesTo: consumer,
    harmless: /^consumer$/,
    advice: "a consumer joins only groups of consumers.",
  },
  {
    keys: ["ssl.crl.location", "ssl.certificate.verify_cb"],
    appliesTo: tls,
    advice: `a certificate that it rules out would be accepted. ${OWN_TLS}`,
  },
  {
    keys: ["ssl.keystore.type", "ssl.truststore.type"],
    appliesTo: tls,
    harmless: /^(?:JKS|PKCS#?12|P12|PEM)$/i,
    advice: "it must be JKS, PKCS12 or PEM.",
  },
  {
    keys: ["ssl.keymanager.algorithm", "ssl.trustmanager.algorithm"],
    appliesTo: tls,
    harmless: /^(?:(?:Sun|NewSun|Ibm)?(?:X\.?509|PKIX))$/i,
    advice: `certificates are chosen and checked only by the rules of X.509. ${OWN_TLS}`,
  },
  {
    keys: ["security.providers", "ssl.provider", "ssl.providers", "ssl.engine.factory.class", "ssl.engine.location"],
    appliesTo: tls,
    harmless:
      /^(?:SunJSSE|(?:(?:default|legacy)(?:[\s,]+|$))+|org\.apache\.kafka\.common\.security\.ssl\.DefaultSslEngineFactory)$/,
    advice: `TLS is always the runtime's own. ${OWN_TLS}`,
  },
  {
    keys: ["ssl.curves.list", "ssl.sigalgs.list"],
    appliesTo: tls,
    advice: `the runtime chooses curves and signature algorithms. ${OWN_TLS}`,
  },
  {
    keys: ["ssl.ca.certificate.stores"],
    appliesTo: tls,
    advice: 'the certificate stores of Windows are not read. Export the CAs to a file, for "ssl.ca.location".',
  },
  {
    keys: ["sasl.login.class", "sasl.login.callback.handler.class", "sasl.client.callback.handler.class"],
    appliesTo: builtInSasl,
    harmless: /^(?:org\.apache\.kafka\.common\.security\.|io\.strimzi\.kafka\.oauth\.client\.)(?!.*Unsecured)/,
    advice: `Java classes cannot be loaded. For MSK IAM or another source of tokens, use OAUTHBEARER. ${OWN_TOKENS}`,
  },
  {
    keys: [
      "sasl.oauthbearer.jwt.retriever.class",
      "sasl.oauthbearer.assertion.*file",
      "sasl.oauthbearer.assertion.private.key.pem",
      "sasl.oauthbearer.grant.type",
      "sasl.oauthbearer.metadata.authentication.type",
      "sasl.oauthbearer.config",
      "enable.sasl.oauthbearer.unsecure.jwt",
    ],
    appliesTo: builtInSasl,
    harmless: /^(?:org\.apache\.kafka\.[\w.]+\.(?:Default|ClientCredentials)JwtRetriever|client_credentials|none)$/,
    advice: `a token is requested only with a client id and secret. ${OWN_TOKENS}`,
  },
  {
    keys: ["sasl.kerberos.kinit.cmd", "sasl.kerberos.domain.name"],
    appliesTo: (settings) => builtInSasl(settings) && settings["sasl.kerberos.library"] !== null,
    harmless: /^\/usr\/bin\/kinit$/,
    advice:
      "no command is run, and a broker's principal has its own host name. " +
      "For tickets from a keytab, set the environment variable KRB5_CLIENT_KTNAME.",
  },
  {
    keys: ["https.ca.location", "https.ca.pem"],
    appliesTo: builtInSasl,
    harmless: /^probe$/,
    advice: "the token endpoint is checked against the runtime's CAs. Add yours with NODE_EXTRA_CA_CERTS.",
  },
];
