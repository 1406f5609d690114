import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { type ClientConfig, type ClientSettings, clientSettings } from "../../common/config/client-config.ts";
import type { ParsedProperties } from "../../common/config/properties.ts";
import { invalidConfig, resolveSettings } from "../../common/config/settings.ts";
import { hasCode, messageOf } from "../../common/errors.ts";
import { checkFields } from "../../common/fields.ts";
import { type Address, formatAddress } from "../../common/transport.ts";
import { isTlsRecord } from "../../network/diagnosis.ts";
import { apis } from "../../protocol/apis/index.ts";
import { CaptureFile, type CaptureOptions } from "../capture.ts";
import type { Recording } from "../recording.ts";
import type { ConversationListener } from "../wire/conversation.ts";
import { type Direction, type Frame, responseOf } from "../wire/frame.ts";
import { readAgain, withBody } from "../wire/message.ts";
import { ADDRESS_APIS, Listeners } from "./listeners.ts";
import { type DebugServer, LISTEN_OPTIONS, type ListenOptions } from "./options.ts";

export interface ProxyOptions extends ListenOptions, CaptureOptions {
  /** The capture file to write. */
  output: string;
  /** Lets the proxy present the config's client certificate. Whoever can reach the proxy then acts as that client. */
  lendClientCertificate?: boolean;
  /** Called for each frame and exchange. @internal */
  listener?: ConversationListener;
}

/** How long to wait for a silent broker after the client has disconnected. */
const AFTER_DISCONNECT_MS = 5000;

/** The configs that give a client certificate or its key, under Java's names and librdkafka's. */
const CLIENT_CERTIFICATE = /^ssl\.(?:keystore|key|certificate)\.(?!password|type)/;

type Opener = (broker: Address) => { socket: Socket; explain(failure: unknown): unknown };

/**
 * Records any client's traffic with a cluster. From `config` it uses the bootstrap servers, the logger and the TLS
 * config. The client speaks plaintext to the proxy, and does its own SASL authentication.
 */
export async function startProxy(config: ClientConfig | ParsedProperties, options: ProxyOptions): Promise<DebugServer> {
  checkFields(options, ["output", "redact", "lendClientCertificate", ...LISTEN_OPTIONS], "The options object", [
    "listener",
  ]);
  const settings = resolveSettings(clientSettings, config);
  const { "bootstrap.servers": servers, logger } = settings;
  const open = await openerOf(settings, options.lendClientCertificate === true);
  const listeners = new Listeners(options, async (client, broker) => {
    for (const address of broker ? [broker] : servers) {
      const upstream = await connectUpstream(open, address, client, settings);
      if (upstream) return relay(client, upstream, file.record(address, options.listener), listeners, logger);
    }
  });

  const sole = servers.length === 1 ? servers[0] : undefined;
  // Listen before opening the file, so that an existing capture is left alone if the port is in use.
  const address = await listeners.open(sole && { address: sole, isAlias: (other) => isSameServer(sole, other) });
  let file: CaptureFile;
  try {
    file = new CaptureFile(options.output, options);
  } catch (error) {
    await listeners.close();
    throw error;
  }
  file.warnThrough((message) => logger.warn(message));
  const close = () => listeners.close().then(() => file.close());
  return { bootstrapServers: formatAddress(address), close, [Symbol.asyncDispose]: close };
}

/** Forwards and records one connection's frames in both directions, until the connection ends. */
async function relay(
  client: Socket,
  upstream: Socket,
  recording: Recording,
  listeners: Listeners,
  logger: ClientSettings["logger"],
): Promise<void> {
  /** If the proxy itself is closing, do not record a disconnect by the client or the broker. */
  const ended = (direction: Direction) => {
    if (!listeners.isClosed) recording.disconnect(direction);
  };

  async function* framesFrom(from: Socket, direction: Direction): AsyncGenerator<Uint8Array> {
    // Keep the socket open after its input ends, because there may still be data to write to it.
    for await (const chunk of from.iterator({ destroyOnReturn: false })) {
      for (const { frame, original } of recording.push(direction, chunk)) {
        yield direction === "request" ? original : await rewriteResponse(frame, original, client, listeners);
      }
      const invalidPrefix = recording.invalidPrefix(direction);
      if (!invalidPrefix) continue;
      ended(direction);
      logger.warn(explainInvalidFrame(direction, invalidPrefix));
      throw new Error("Not Kafka");
    }
    ended(direction);
  }

  const pass = (direction: Direction, from: Socket, to: Socket) => {
    from.once("close", () => ended(direction));
    return pipeline(() => framesFrom(from, direction), to);
  };
  const stop = () => void upstream.destroy();

  client.once("error", () => recording.disconnect("request"));
  // After the client disconnects, time out the broker's socket. Otherwise a hung broker would keep sockets open for
  // ever.
  void pass("request", client, upstream).then(() => upstream.setTimeout(AFTER_DISCONNECT_MS, stop), stop);
  client.once("close", stop);
  // A broken connection is recorded in the capture. It is not an error of the proxy.
  await pass("response", upstream, client).catch((error) => {
    if (hasCode(error, "INVALID_ARGUMENT")) logger.warn(messageOf(error));
  });
  stop();
  ended("response");
  ended("request");
  recording.close();
}

/** Whether two addresses differ only in spelling, as localhost and 127.0.0.1 do. */
async function isSameServer(one: Address, other: Address): Promise<boolean> {
  if (one.port !== other.port) return false;
  const ipsOf = async ({ host }: Address) => {
    const found = await lookup(host, { all: true });
    return String([...new Set(found.map(({ address }) => (address === "::1" ? "127.0.0.1" : address)))].sort());
  };
  return Promise.all([ipsOf(one), ipsOf(other)]).then(
    ([a, b]) => a === b,
    () => false,
  );
}

async function openerOf(settings: ClientSettings, lendsCertificate: boolean): Promise<Opener> {
  if (!settings["security.protocol"].endsWith("SSL")) {
    return (broker) => ({ socket: connect(broker), explain: (failure) => failure });
  }
  const [key] = Object.entries(settings).find(([each, value]) => value && CLIENT_CERTIFICATE.test(each)) ?? [];
  if (key && !lendsCertificate) {
    throw invalidConfig(
      `"${key}" gives a client certificate. Anyone who can reach the proxy, such as any user of this machine, could ` +
        "act under it. To allow that, add --lend-client-certificate (in a program, lendClientCertificate: true).",
    );
  }
  return (await import("../../runtime/node/tls/transport.ts")).tlsOpener(settings);
}

/** Connects to the broker for this client. If that fails, logs a warning and returns undefined. */
async function connectUpstream(open: Opener, broker: Address, client: Socket, settings: ClientSettings) {
  if (client.destroyed) return undefined;
  const timeoutMs = settings["socket.connection.setup.timeout.ms"];
  // By default Node abandons each of a host's addresses after 250 ms, which is too soon for a distant broker.
  const target = { ...broker, autoSelectFamilyAttemptTimeout: Math.min(Math.ceil(timeoutMs / 3), 2 ** 31 - 1) || 1 };
  const { socket, explain } = open(target);
  const timer = setTimeout(() => socket.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
  const giveUp = () => socket.destroy(new Error("the client has left"));
  client.once("close", giveUp);
  const warn = (failure: unknown) => {
    const reason = messageOf(explain(failure)).replace(/\.$/, "");
    if (!client.destroyed) settings.logger.warn(`Cannot reach ${formatAddress(broker)}: ${reason}.`);
  };
  let isOpen = false;
  // A broker that requires a client certificate reports that only after the handshake.
  socket.on("error", (failure) => {
    if (hasCode(explain(failure), "SSL_AUTHENTICATION_FAILED") && isOpen) warn(failure);
  });
  try {
    await once(socket, "encrypted" in socket ? "secureConnect" : "connect");
    isOpen = true;
    return socket.setNoDelay(true);
  } catch (failure) {
    warn(failure);
    return undefined;
  } finally {
    clearTimeout(timer);
    client.off("close", giveUp);
  }
}

/** Rewrites broker addresses and API versions in a response, so that the client does not bypass the proxy. */
async function rewriteResponse(frame: Frame, original: Uint8Array, client: Socket, listeners: Listeners) {
  if (!frame.body || (frame.api !== "ApiVersions" && !ADDRESS_APIS.includes(frame.api))) return original;
  const copy = { ...frame, ...readAgain(frame, original) };
  const isRedirected = await listeners.redirect(copy.body as object, client);
  const isCapped = capVersions(copy);
  return isRedirected || isCapped ? withBody(copy, copy.body as object) : original;
}

/**
 * Caps the APIs that carry addresses at the versions that we can decode and rewrite. Returns whether the frame changed.
 */
function capVersions(frame: Frame): boolean {
  let isChanged = false;
  for (const range of responseOf("ApiVersions", frame)?.apiKeys ?? []) {
    const api = Object.values(apis).find(({ key, name }) => key === range.apiKey && ADDRESS_APIS.includes(name));
    if (!api || range.maxVersion <= api.maxVersion || range.minVersion > api.maxVersion) continue;
    range.maxVersion = api.maxVersion;
    isChanged = true;
  }
  return isChanged;
}

function explainInvalidFrame(direction: Direction, firstBytes: Uint8Array): string {
  const who = direction === "request" ? "A client" : "A broker";
  if (!isTlsRecord(firstBytes)) return `${who} sent something that is no Kafka frame, so its connection was dropped.`;
  return `${who} speaks TLS. Give the TLS settings to the proxy, and the client PLAINTEXT or SASL_PLAINTEXT.`;
}
