import { KafkaError, messageOf } from "../../common/errors.ts";
import type { AcceptedSocket } from "../../common/listening.ts";
import type { Logger } from "../../common/log.ts";
import { printable } from "../../common/text.ts";
import { FrameSplitter, SIZE_BYTES } from "../../network/frame-splitter.ts";
import { ApiVersions } from "../../protocol/apis/api-versions.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { encodeResponseFrame, FIXED, FLEXIBLE, requestHeader, taggedFields } from "../../protocol/headers.ts";
import { Reader } from "../../protocol/reader.ts";
import { HangUp } from "../apis/handler.ts";
import { HANDLERS } from "../apis/index.ts";
import { Watchers } from "../model/watchers.ts";
import type { Request } from "./request.ts";
import type { Server } from "./server.ts";

type Route = Pick<Request, "brokerId" | "disconnected" | "addressOf">;

/** One byte of a request can become an object in it, and many in its response, so a limit on bytes is not enough. */
const MAX_ITEMS = 100_000;

/** The open connections. As in Kafka, each has one request served at a time, so a long poll holds up those behind. */
export class Connections {
  readonly #server: Server;
  readonly #logger: Logger;
  /** Each with its broker. */
  readonly #open = new Map<AcceptedSocket, number>();

  constructor(server: Server, logger: Logger) {
    this.#server = server;
    this.#logger = logger;
  }

  /** Resolves when the connection has ended, and never rejects. */
  async serve(socket: AcceptedSocket, route: Route): Promise<void> {
    const { brokers, configs } = this.#server.model;
    const maxBytes = configs.number("socket.request.max.bytes");
    const splitter = new FrameSplitter(maxBytes);
    const disconnected = new Watchers();
    try {
      if (!brokers.isRunning(route.brokerId)) return;
      this.#open.set(socket, route.brokerId);
      for await (const chunk of socket.chunks) {
        for (const frame of splitter.push(chunk)) {
          if (!this.#open.has(socket)) return;
          const response = await this.#respond(frame, { ...route, disconnected }, socket);
          if (response) await socket.write(response);
        }
        if (splitter.invalidBytes)
          throw malformed(
            `A request's size is not from 0 to ${maxBytes}. Is the client speaking TLS, or another protocol?`,
          );
      }
    } catch (error) {
      const report = `[kafka-wire broker ${route.brokerId}] Closing a connection. ${printable(messageOf(error))}`;
      if (!(error instanceof HangUp)) this.#logger.warn(report);
    } finally {
      this.#close(socket);
      disconnected.notify();
    }
  }

  closeAllOf(brokerId: number): void {
    for (const [socket, id] of this.#open) if (id === brokerId) this.#close(socket);
  }

  #close(socket: AcceptedSocket): void {
    this.#open.delete(socket);
    socket.close();
  }

  async #respond(frame: Uint8Array, route: Route, { remoteHost }: AcceptedSocket): Promise<Uint8Array | undefined> {
    const header = limitedReader(frame.subarray(SIZE_BYTES), "request header");
    const {
      requestApiKey: key,
      requestApiVersion: version,
      correlationId,
      clientId,
    } = requestHeader.read(header, FIXED);
    const api = HANDLERS.get(key)?.api;
    if (!api) throw malformed(`The API with the key ${key} is not served.`);
    const { name, minVersion, maxVersion } = api;
    if (version < minVersion || version > maxVersion) {
      if (api !== ApiVersions) throw malformed(`${name} has versions ${minVersion} to ${maxVersion}, not ${version}.`);
      const body = { errorCode: errorCodes.UNSUPPORTED_VERSION, apiKeys: [{ apiKey: key, minVersion, maxVersion }] };
      return encodeResponseFrame(api, 0, correlationId, body);
    }
    const flexible = version >= api.flexibleSince;
    if (flexible) taggedFields.read(header, FLEXIBLE);
    // Not `decode`, which refuses bytes after the body. Kafka ignores them, and librdkafka sends some.
    const body = api.request.body.read(limitedReader(header.bytes(header.remaining), `${name} request v${version}`), {
      version,
      flexible,
    });
    const client = { clientId: clientId ?? "", clientHost: `/${remoteHost}` };
    const response = await this.#server.answer({ ...route, api, version, body, client });
    return response === undefined ? undefined : encodeResponseFrame(api, version, correlationId, response);
  }
}

function limitedReader(bytes: Uint8Array, subject: string): Reader {
  const reader = new Reader(bytes, subject);
  let items = 0;
  reader.onValue = (type, value) => {
    if (type === "count" || type === "tags") items += Math.max(0, value as number);
    if (items > MAX_ITEMS) reader.fail(`its lists have more than ${MAX_ITEMS} items`);
  };
  return reader;
}

function malformed(message: string): KafkaError {
  return new KafkaError("MALFORMED_MESSAGE", message);
}
