const OPTIONS: Record<string, string> = {
  "bootstrap.servers": "brokers",
  "security.protocol": "the protocol (the options ssl and sasl)",
  "ssl.truststore.location": "ssl.ca (the PEM text, not its path)",
  "ssl.keystore.location": "ssl.cert and ssl.key",
  "ssl.enabled.protocols": "ssl.minVersion",
  "ssl.cipher.suites": "ssl.ciphers",
  "request.timeout.ms": "requestTimeout",
  "socket.connection.setup.timeout.ms": "connectionTimeout",
  "transaction.timeout.ms": "transactionTimeout",
  "session.timeout.ms": "sessionTimeout",
};
const SETTING = new RegExp(`"?(${Object.keys(OPTIONS).join("|").replaceAll(".", "\\.")})"?`, "g");

/** Our clients' messages name settings that a kafkajs program does not have. This names its options. */
export function adviceFor(message: string): string {
  return message.replace(SETTING, (_, name: string) => OPTIONS[name] as string);
}
