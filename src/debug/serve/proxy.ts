import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { type ClientConfig, type ClientSettings, clientSettings } from "../../common/config/client-config.ts";
import type { ParsedProperties } from "../../common/config/properties.ts";
import { resolveSettings } from "../../common/config/settings.ts";
import { hasCode, messageOf } from "../../common/errors.ts";
import { type Address, formatAddress } from "../../common/transport.ts";
import { isTlsRecord } from "../../network/diagnosis.ts";
import { apis } from "../../protocol/apis/index.ts";
import { CaptureFile, type CaptureOptions } from "../capture.ts";
import type { Recording } from "../recording.ts";
import type { ConversationListener } from "../wire/conversation.ts";
import { type Direction, type Frame, responseOf } from "../wire/frame.ts";
import { readAgain, withBody } from "../wire/message.ts";
import { ADDRESS_APIS, Listeners } from "./listeners.ts";
import type { DebugServer, ListenOptions } from "./options.ts";

export interface ProxyOptions extends ListenOptions, CaptureOptions {
  /** The capture file to write. */
  output: string;
  /** Told of each exchange. @internal */
  listener?: ConversationListener;
}

/** How long a silent broker is waited for once its client has closed. */
const AFTER_DISCONNECT_MS = 5000;

type Opener = (broker: Address) => { socket: Socket; explain(failure: unknown): unknown };

/**
 * Records any client's conversation with a cluster. Of `config` it uses the servers, the logger and the TLS settings.
 * The client speaks plaintext to the proxy, and does its own SASL.
 */
export async function startProxy(config: ClientConfig | ParsedProperties, options: ProxyOptions): Promise<DebugServer> {
  const settings = resolveSettings(clientSettings, config);
  const { "bootstrap.servers": servers, logger } = settings;
  const open = await openerOf(settings);
  const listeners = new Listeners(options, async (client, broker) => {
    for (const address of broker ? [broker] : servers) {
      const upstream = await connectUpstream(open, address, client, settings);
      if (upstream) return relay(client, upstream, file.record(address, options.listener), listeners, logger);
    }
  });

  // The file comes second, so that a port which is taken does not cost an earlier capture.
  const address = await listeners.open(servers.length === 1 ? servers[0] : undefined);
  let file: CaptureFile;
  try {
    file = new CaptureFile(options.output, options);
  } catch (error) {
    await listeners.close();
    throw error;
  }
  file.onFailure = (message) => logger.warn(message);
  const close = () => listeners.close().then(() => file.close());
  return { bootstrapServers: formatAddress(address), close, [Symbol.asyncDispose]: close };
}

/** Passes one connection's frames both ways, recording each, until it ends. */
async function relay(
  client: Socket,
  upstream: Socket,
  recording: Recording,
  listeners: Listeners,
  logger: ClientSettings["logger"],
): Promise<void> {
  /** When we are the ones to close, the capture ends with nobody having hung up. */
  const ended = (direction: Direction) => {
    if (!listeners.isClosed) recording.disconnect(direction);
  };

  async function* framesFrom(from: Socket, direction: Direction): AsyncGenerator<Uint8Array> {
    // The socket must outlive the end of its input, for what is still to be written to it.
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
  // A broker that hangs must not hold the sockets of every client that has given up on it.
  void pass("request", client, upstream).then(() => upstream.setTimeout(AFTER_DISCONNECT_MS, stop), stop);
  client.once("close", stop);
  // A connection that breaks is a thing to record, and no failure of ours.
  await pass("response", upstream, client).catch(() => {});
  stop();
  ended("response");
  ended("request");
  recording.close();
}

async function openerOf(settings: ClientSettings): Promise<Opener> {
  if (!settings["security.protocol"].endsWith("SSL")) {
    return (broker) => ({ socket: connect(broker), explain: (failure) => failure });
  }
  return (await import("../../runtime/node/tls/transport.ts")).tlsOpener(settings);
}

/** A connection to the broker for this client. Undefined, with a warning, if there is none to be had. */
async function connectUpstream(open: Opener, broker: Address, client: Socket, settings: ClientSettings) {
  if (client.destroyed) return undefined;
  const { socket, explain } = open(broker);
  const timeoutMs = settings["socket.connection.setup.timeout.ms"];
  const timer = setTimeout(() => socket.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
  const giveUp = () => socket.destroy(new Error("the client has left"));
  client.once("close", giveUp);
  const warn = (failure: unknown) => {
    const reason = messageOf(explain(failure)).replace(/\.$/, "");
    if (!client.destroyed) settings.logger.warn(`Cannot reach ${formatAddress(broker)}: ${reason}.`);
  };
  let isOpen = false;
  // A broker that wants a client certificate says so only after the handshake.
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

/** The response as the client must see it, if it is not to go round the proxy. */
async function rewriteResponse(frame: Frame, original: Uint8Array, client: Socket, listeners: Listeners) {
  if (!frame.body || (frame.api !== "ApiVersions" && !ADDRESS_APIS.includes(frame.api))) return original;
  const copy = { ...frame, ...readAgain(frame, original) };
  const isRedirected = await listeners.redirect(copy.body as object, client);
  const isCapped = capVersions(copy);
  return isRedirected || isCapped ? withBody(copy, copy.body as object) : original;
}

/** In a version that is newer than our codecs, the addresses could not be found. Says whether it changed the frame. */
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
