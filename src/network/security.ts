import { keysSet } from "../common/config/security-config.ts";
import { invalidConfig } from "../common/config/settings.ts";
import type { Context } from "../common/context.ts";
import type { SaslMechanism } from "../common/sasl.ts";
import type { Transport } from "../common/transport.ts";
import { mechanismOf } from "./sasl/mechanisms.ts";

/** How a client's connections are opened and logged in. */
export interface Security {
  readonly transport: Transport;
  readonly mechanism: SaslMechanism | undefined;
}

/** Throws if the settings cannot work. It reads no file: the first connection does. */
export function securityOf(context: Context): Security {
  const { settings, log } = context;
  const protocol = settings["security.protocol"];
  const [usesSasl, usesTls] = [protocol.startsWith("SASL"), protocol.endsWith("SSL")];
  const [unused] = [
    ...(usesTls ? [] : keysSet(settings, /^ssl\..*(?:location|pem|certificates|key|chain)$/)),
    ...(usesSasl ? [] : keysSet(settings, /^sasl\.(?:username|jaas|oauthbearer\.token)/)),
  ];
  if (unused) log.warn(`"${unused}" has no effect, since "security.protocol" is ${protocol}.`);
  const transport = usesTls ? tlsTransportOf(context) : context.transport;
  return {
    transport: settings.capture?.tap(transport, (message) => log.warn(message)) ?? transport,
    mechanism: usesSasl ? mechanismOf(settings, context.clock) : undefined,
  };
}

function tlsTransportOf({ settings, tls }: Context): Transport {
  const { transport } = settings;
  if (!transport) return tls(settings);
  // `connect` would be a fallback to plaintext, and a certificate that nobody checks must not look as if it were.
  if (typeof transport.connectTls !== "function") {
    throw invalidConfig(`"security.protocol" is ${settings["security.protocol"]}, so "transport" needs connectTls.`);
  }
  const [ignored] = keysSet(settings, /\bssl\./);
  if (ignored) throw invalidConfig(`"${ignored}" cannot be used with a "transport", which sets up its own TLS.`);
  return { connect: transport.connectTls.bind(transport) };
}
