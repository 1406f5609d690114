import { platform } from "#platform";
import { encodeRequestFrame } from "../../src/protocol/headers.ts";
import { apis } from "../../src/protocol/index.ts";

const byKey = new Map(Object.values(apis).map((api) => [api.key, api]));

/** Reads one whole request, size and all, as a broker would. */
export function readRequest(frame: Uint8Array) {
  const bytes = Buffer.from(frame.buffer, frame.byteOffset, frame.length);
  const api = byKey.get(bytes.readInt16BE(4));
  const version = bytes.readInt16BE(6);
  const clientIdEnd = 14 + Math.max(0, bytes.readInt16BE(12));
  const body = api.request.decode(bytes.subarray(clientIdEnd + (version >= api.flexibleSince ? 1 : 0)), version);
  return { api, version, correlationId: bytes.readInt32BE(8), clientId: bytes.toString("utf8", 14, clientIdEnd), body };
}

/** The whole response to a request. The body may be bytes that are encoded already. */
export function responseFrame({ api, version, correlationId }, body): Uint8Array {
  const encoded = body instanceof Uint8Array ? body : api.response.encode(body, version);
  const header = Buffer.alloc(version >= api.flexibleSince && api !== apis.ApiVersions ? 9 : 8);
  header.writeInt32BE(header.length - 4 + encoded.length);
  header.writeInt32BE(correlationId, 4);
  return Buffer.concat([header, encoded]);
}

export function requestFrame(name: string, version: number, body: object, correlationId = 1, clientId = "app") {
  const api = apis[name];
  return Buffer.from(encodeRequestFrame(api, version, { correlationId, clientId }, body));
}

export function answerFrame(name: string, version: number, body: object, correlationId = 1) {
  return Buffer.from(responseFrame({ api: apis[name], version, correlationId }, body));
}

/** The runtime's transport, keeping the requests of one API as they go out. */
export function tap(api) {
  const requests = [];
  const connect = (address, listener) => {
    const socket = platform.transport.connect(address, listener);
    const write = (frame) => {
      const request = readRequest(frame);
      if (request.api === api) requests.push(request);
      socket.write(frame);
    };
    return { ...socket, write };
  };
  return { transport: { connect }, requests };
}
