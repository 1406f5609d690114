import type { Socket } from "node:net";
import type { Address, TransportListener, TransportSocket } from "../../common/transport.ts";

/** The time for each of a host's addresses in the second round. It is multiplied by four in each further round. */
const SECOND_ROUND_ATTEMPT_MS = 2000;

export interface OpenedSocket {
  readonly socket: Socket;
  /** Converts the socket's error before the listener gets it. */
  readonly explain?: (failure: unknown) => unknown;
}

/**
 * Opens a plaintext or TLS socket, and wraps it as a `TransportSocket`.
 *
 * Node abandons each of a host's addresses but the last after 250 ms. That gets past a dead address quickly, but never
 * connects over a slow link if the last address has no route. So the addresses are tried again, each for longer, until
 * the client's own setup timeout closes the socket.
 */
export function openSocket(
  { host, port }: Address,
  listener: TransportListener,
  readyEvent: "connect" | "secureConnect",
  open: (options: Address) => OpenedSocket,
): TransportSocket {
  let current: Socket;
  let isClosed = false;
  let hasData = false;
  // The socket reads directly into the response's buffer, with no copy.
  const onread = {
    buffer: () => listener.nextBuffer(),
    callback(length: number, buffer: Uint8Array) {
      hasData = true;
      listener.onData(buffer.subarray(0, length));
      return true;
    },
  };
  const close = () => {
    isClosed = true;
    current.destroy();
  };

  function connect(attemptMs?: number): void {
    const options = { host, port, onread, autoSelectFamilyAttemptTimeout: attemptMs };
    const { socket, explain } = open(options);
    current = socket;
    const ended = (failure?: unknown) => {
      if (isClosed || current !== socket) return;
      if (wasAnAttemptAbandoned(failure)) return connect(attemptMs ? attemptMs * 4 : SECOND_ROUND_ATTEMPT_MS);
      // A TLS alert after the handshake leaves the socket open.
      close();
      listener.onClose(explain ? explain(failure) : failure);
    };
    socket.setNoDelay(true).setKeepAlive(true);
    socket.on(readyEvent, () => listener.onConnect());
    socket.on("error", ended);
    socket.on("close", () => ended());
    // "close" comes several turns of the event loop later, and a request written meanwhile would be lost. Before the
    // first data, wait for it all the same: an error that explains the end may still come.
    socket.on("end", () => hasData && ended());
  }

  connect();
  return { write: (bytes, onWritten) => void current.write(bytes, onWritten), close };
}

function wasAnAttemptAbandoned(failure: unknown): boolean {
  const { errors = [] } = (failure ?? {}) as { errors?: NodeJS.ErrnoException[] };
  return errors.some(({ code }) => code === "ETIMEDOUT");
}
