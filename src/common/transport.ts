export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Opens byte streams to brokers. Set `transport` to use one of your own in place of the runtime's sockets. */
export interface Transport {
  /** Returns at once. The outcome goes to `listener`, and never before this call has returned. */
  connect(address: Address, listener: TransportListener): TransportSocket;
  /** Used instead when `security.protocol` has SSL. It must verify the broker before it calls `onConnect`. */
  connectTls?(address: Address, listener: TransportListener): TransportSocket;
}

export interface TransportSocket {
  /** Called only after `onConnect`. The transport may keep the bytes, unless it calls `onWritten` to give them back. */
  write(bytes: Uint8Array, onWritten?: () => void): void;
  /** Releases the socket at once, in any state. Later calls to the listener are ignored. */
  close(): void;
}

export interface TransportListener {
  onConnect(): void;
  /** The bytes may be overwritten as soon as this returns. */
  onData(bytes: Uint8Array): void;
  /** The connection failed or ended. It is retried, unless `error` is a `KafkaError` that is not retriable. */
  onClose(error?: unknown): void;
  /** The buffer for the next bytes. A transport that reads straight into it, asking before each read, saves a copy. */
  nextBuffer(): Uint8Array;
}

/** A file that records a client's frames: the `capture` setting. `createCapture` of `kafka-wire/debug` makes one. */
export interface Capture extends Disposable {
  /** Closes the file, and throws if a write to it has failed. Clients keep working, but are no longer recorded. */
  close(): void;
  /** @internal Wraps a transport so that its frames are recorded. */
  tap(transport: Transport, warn: (message: string) => void): Transport;
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads `host:port` and `[ipv6]:port`. Like Java, it ignores a prefix such as `PLAINTEXT://`. */
export function parseAddress(text: string): Address | undefined {
  const match = /^(?:[\w.-]+:\/\/)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text);
  const port = Number(match?.[3]);
  return match && port >= 1 && port <= 0xffff ? { host: (match[1] ?? match[2]) as string, port } : undefined;
}
