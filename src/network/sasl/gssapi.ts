import { fromBase64, toBase64 } from "../../common/bytes.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import type { KerberosClient, KerberosLibrary, SaslMechanism } from "../../common/sasl.ts";
import { authenticationError, rethrowWithAdvice } from "./authentication-error.ts";
import type { KerberosConfig } from "./kerberos-config.ts";

/** The only security layer that Kafka supports. Encryption is left to TLS. */
const NO_SECURITY_LAYER = 1;
/** What MIT Kerberos, Heimdal and Windows say when the KDC does not answer. */
const KDC_UNREACHABLE = /contact any KDC|reach any KDC|resolve network address|No authority could be contacted/i;

/**
 * The last request for a ticket, which the next one waits for. Each holds one of the few threads that Node also needs
 * for DNS and files, for as long as a KDC is silent. And the first request fills the ticket cache for the others.
 */
const lastRequests = new WeakMap<KerberosLibrary, Promise<unknown>>();

/** RFC 4752. The library does all the Kerberos. */
export function gssapi(config: KerberosConfig): SaslMechanism {
  const { library, serviceName, principal } = config;
  return {
    name: "GSSAPI",
    async authenticate({ host, exchange, signal }) {
      const request = Promise.resolve(lastRequests.get(library)).then(() => {
        signal.throwIfAborted();
        return startContext(config, host);
      });
      lastRequests.set(library, Promise.allSettled([request]));
      let { client, token } = await request;

      const advice = `Check that the broker's keytab has the current key of ${serviceName}/${host}, and that the clocks agree.`;
      const send = (message: string | null) =>
        exchange(fromBase64(message ?? "")).then(toBase64, rethrowWithAdvice(undefined, advice));
      let challenge = await send(token);
      while (!client.contextComplete) {
        token = await client.step(challenge).catch(rejectAnswer);
        challenge = await send(token);
      }
      // On Windows, the library ignores the principal that it is given.
      if (principal && !isSamePrincipal(client.username, principal)) {
        throw authenticationError(`The ticket is that of ${client.username}, and the principal must be ${principal}.`);
      }

      const [layers = 0] = fromBase64(await client.unwrap(challenge).catch(rejectAnswer));
      if ((layers & NO_SECURITY_LAYER) === 0) throw authenticationError("It requires a SASL security layer.");
      // After the layer come a buffer size of 0 and no authorization id, so we act as the ticket's principal.
      await send(await client.wrap(toBase64(Uint8Array.of(NO_SECURITY_LAYER, 0, 0, 0))));
    },
  };
}

async function startContext(
  { library, serviceName, principal }: KerberosConfig,
  host: string,
): Promise<{ client: KerberosClient; token: string | null }> {
  try {
    const client = await library.initializeClient(`${serviceName}@${host}`, principal ? { principal } : {});
    return { client, token: await client.step("") };
  } catch (error) {
    if (error instanceof KafkaError) throw error;
    // The first sentence is GSSAPI's, for any failure at all.
    const reason = messageOf(error).replace(/^.*Minor code may provide more information: /, "");
    const retriable = KDC_UNREACHABLE.test(reason);
    const advice = retriable
      ? "Check krb5.conf, and that the KDC is up."
      : /Server .*not found/i.test(reason)
        ? 'Check "sasl.kerberos.service.name", and use the host name that is in the broker\'s principal.'
        : "Check the principal, and run kinit or set KRB5_CLIENT_KTNAME to its keytab.";
    const message = `${principal || "The client"} has no Kerberos ticket for ${serviceName}/${host}: ${reason}. ${advice}`;
    throw new KafkaError("SASL_AUTHENTICATION_FAILED", message, { retriable });
  }
}

function rejectAnswer(error: unknown): never {
  throw authenticationError(`Kerberos rejects its answer, so it may be an impostor: ${messageOf(error)}`);
}

/** A principal with no realm is in the default one. Windows may change the case. */
function isSamePrincipal(actual: string, wanted: string): boolean {
  return `${actual}@`.toLowerCase().startsWith(`${wanted}@`.toLowerCase());
}
