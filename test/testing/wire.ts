import { platform } from "#platform";
import { parseAddress, type Transport } from "../../src/common/transport.ts";
import { FrameSplitter } from "../../src/network/frame-splitter.ts";
import { encodeRequestFrame, responseBodyOf } from "../../src/protocol/headers.ts";
import { apis } from "../../src/protocol/index.ts";

/** One bare connection, which sends exactly the requests that it is given. */
export class Wire {
  /** Resolves when the broker has closed it. */
  readonly closed: Promise<void>;
  readonly #socket;
  readonly #connected: Promise<void>;
  readonly #waiting: ((frame: Uint8Array) => void)[] = [];

  constructor(address: string, transport: Transport = platform.transport) {
    const splitter = new FrameSplitter();
    const buffer = new Uint8Array(65_536);
    let onConnect;
    let onClose;
    this.#connected = new Promise((resolve) => (onConnect = resolve));
    this.closed = new Promise((resolve) => (onClose = () => resolve()));
    this.#socket = transport.connect(parseAddress(address), {
      onConnect,
      onClose,
      nextBuffer: () => buffer,
      onData: (bytes) => {
        for (const frame of splitter.push(bytes)) this.#waiting.shift()?.(frame.subarray(4));
      },
    });
  }

  async write(bytes: Uint8Array) {
    await Promise.race([this.#connected.then(() => this.#socket.write(bytes)), this.closed]);
  }

  /** The response's frame without its size, or undefined if the connection ends first. */
  async exchange(request: Uint8Array): Promise<Uint8Array | undefined> {
    const response = new Promise<Uint8Array>((resolve) => this.#waiting.push(resolve));
    await this.write(request);
    return (await Promise.race([response, this.closed])) || undefined;
  }

  /** The response, or "disconnected". The API may be given by its name. */
  async send(nameOrApi, body: object, version?: number) {
    const api = apis[nameOrApi] ?? nameOrApi;
    version ??= api.maxVersion;
    const frame = await this.exchange(encodeRequestFrame(api, version, { correlationId: 1, clientId: "wire" }, body));
    return frame ? api.response.decode(responseBodyOf(api, version, frame), version) : "disconnected";
  }

  close() {
    this.#socket.close();
  }
}
