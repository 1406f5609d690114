import { keysSet } from "../common/config/security-config.ts";
import { invalidConfig } from "../common/config/settings.ts";
import type { Context } from "../common/context.ts";
import type { SaslMechanism } from "../common/sasl.ts";
import type { Transport } from "../common/transport.ts";
import { mechanismOf } from "./sasl/mechanisms.ts";

/** How a client's connections are opened and authenticated. */
export interface Security {
  readonly transport: Transport;
  readonly mechanism: SaslMechanism | undefined;
}

/** Throws if the security config is invalid. Truststores and keystores are read later, by the first connection. */
export function securityOf(context: Context): Security {
  const { settings, log } = context;
  const protocol = settings["security.protocol"];
  const [usesSasl, usesTls] = [protocol.startsWith("SASL"), protocol.endsWith("SSL")];
  const [unused] = [
    ...(usesTls ? [] : keysSet(settings, /^ssl\..*(?:location|pem|certificates|key|chain)$/)),
    ...(usesSasl ? [] : keysSet(settings, /^sasl\.(?:username|jaas|oauthbearer\.token|kerberos\.library)/)),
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
  // Never fall back to `connect`, which is plaintext. Also reject "ssl." keys: a custom transport would ignore them,
  // and the user would believe that they are applied.
  if (typeof transport.connectTls !== "function") {
    throw invalidConfig(`"security.protocol" is ${settings["security.protocol"]}, so "transport" needs connectTls.`);
  }
  const [ignored] = keysSet(settings, /\bssl\./);
  if (ignored) throw invalidConfig(`"${ignored}" cannot be used with a "transport", which sets up its own TLS.`);
  return { connect: transport.connectTls.bind(transport) };
}
