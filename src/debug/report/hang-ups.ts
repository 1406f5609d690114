import { apiOf } from "../text/headline.ts";
import { API_NAMES, codecOf } from "../wire/api-names.ts";
import { type Exchange, type Frame, responseOf } from "../wire/frame.ts";
import type { Finding } from "./finding.ts";

/** Why a broker closed a connection instead of answering. */
export interface HangUp extends Pick<Finding, "kind" | "severity" | "detail"> {
  /** Completes a title that begins with the client's name. */
  readonly predicate: string;
}

interface Connection {
  /** Its ApiVersions was answered, so the capture has its start. */
  isGreeted: boolean;
  /** Any other request was answered. */
  isServed: boolean;
  cause?: HangUp;
}

interface Listener {
  /** By API name. */
  versions?: Map<string, { minVersion: number; maxVersion: number }>;
  /** Whether a connection's first request, after ApiVersions, was a SASL one or not, and was answered. */
  takesSasl?: boolean;
  /** The APIs, each with its version, that it has answered. */
  readonly answered: Set<string>;
}

/** The default of socket.request.max.bytes. */
const MAX_REQUEST_BYTES = 100 * 1024 * 1024;
/** Kafka 4.0 has Produce v12. It still offers v0, for a bug in old librdkafka, but refuses all before v3. */
const FIRST_PRODUCE_OF_KAFKA_4 = 12;
/** A broker that refuses a request hangs up at once. One that has kept it for longer went down. */
const AT_ONCE_MS = 2000;

/** A broker gives no reason when it hangs up. This infers one from what the connection and the broker said before. */
export class HangUps {
  readonly #connections = new Map<number, Connection>();
  /** By address. */
  readonly #listeners = new Map<string, Listener>();

  /** Returns the cause, if the broker hung up on this request or on one before it, and the cause can be told. */
  onExchange({ request, response, unanswered, time }: Exchange): HangUp | undefined {
    if (!request) return undefined;
    const connection = this.#connections.get(request.connection) ?? { isGreeted: false, isServed: false };
    const listener = this.#listeners.get(request.broker) ?? { answered: new Set() };
    this.#connections.set(request.connection, connection);
    this.#listeners.set(request.broker, listener);
    if (response) learn(response, connection, listener);
    // A Produce with acks=0 waits for no answer, so it is judged by the broker's versions alone.
    else if (!unanswered) connection.cause ??= listener.versions && versionCause(request, listener);
    else if (unanswered === "the broker hung up" && time - request.time < AT_ONCE_MS)
      connection.cause ??= causeOf(request, connection, listener);
    return response ? undefined : connection.cause;
  }
}

function learn(response: Frame, connection: Connection, listener: Listener): void {
  listener.answered.add(apiOf(response));
  if (response.api !== "ApiVersions") {
    if (connection.isGreeted && !connection.isServed) listener.takesSasl = response.api.startsWith("Sasl");
    connection.isServed = true;
    return;
  }
  const { errorCode, apiKeys = [] } = responseOf("ApiVersions", response) ?? {};
  connection.isGreeted = true;
  if (errorCode === 0) listener.versions = new Map(apiKeys.map((range) => [API_NAMES[range.apiKey] ?? "", range]));
}

function causeOf(request: Frame, { isGreeted, isServed }: Connection, listener: Listener): HangUp | undefined {
  const { api, broker, bytes, error } = request;
  if (error) return undefined;
  const unsupported = versionCause(request, listener);
  // With no ApiVersions to go by, an old version may have been fine all along.
  const isNew = !listener.answered.has(apiOf(request));
  if (unsupported && (listener.versions || (isNew && (!isServed || api === "Produce")))) return unsupported;
  if (bytes.length > MAX_REQUEST_BYTES) {
    const detail = `It is over 100 MiB, the default of socket.request.max.bytes, so the broker hung up.`;
    return { kind: "request-too-large", severity: "problem", predicate: `sent too large a ${api} request`, detail };
  }
  if (isServed || api.startsWith("Sasl")) return undefined;
  const wrong = { kind: "wrong-protocol", severity: "problem" } as const;
  if (api === "ApiVersions") {
    if (listener.versions) return undefined;
    const detail =
      "It hung up without answering even ApiVersions. The port may expect TLS (check security.protocol), or be a proxy with no broker behind it.";
    return { ...wrong, predicate: `got no Kafka answer from ${broker}`, detail };
  }
  if (!isGreeted || listener.takesSasl === false) return undefined;
  const evidence = listener.takesSasl ? "Other connections to it use SASL" : "That is what a SASL listener does";
  return {
    ...wrong,
    predicate: "does not authenticate, on a port that requires SASL",
    detail: `The broker answered ApiVersions, and hung up at the next request, which was not SaslHandshake. ${evidence}. Set security.protocol and the sasl. settings, or use a listener without SASL.`,
  };
}

function versionCause(request: Frame, { versions }: Listener): HangUp | undefined {
  const { api, version } = request;
  const found = (detail: string): HangUp => ({
    kind: "unsupported-version",
    severity: "problem",
    predicate: `sent ${apiOf(request)}, which the broker does not support`,
    detail,
  });
  if (api === "ApiVersions" || version < 0) return undefined;
  const oldestKept = codecOf(api, version)?.minVersion ?? 0;
  const mayBeKafka4 = (versions?.get("Produce")?.maxVersion ?? Infinity) >= FIRST_PRODUCE_OF_KAFKA_4;
  if (version < oldestKept && mayBeKafka4)
    return found(
      `Kafka 4.0 removed the versions before v${oldestKept}, and hangs up on them. Upgrade the client, or its setting for the protocol version.`,
    );
  if (!versions) return undefined;
  const range = versions.get(api);
  if (!range) return found("The broker does not offer that API on this listener, so it hung up.");
  const { minVersion, maxVersion } = range;
  if (version >= minVersion && version <= maxVersion) return undefined;
  return found(`The broker offers v${minVersion} to v${maxVersion}, and hangs up on others.`);
}
