import type { Socket } from "node:net";
import type { Address, TransportListener, TransportSocket } from "../../common/transport.ts";

/** The options that plaintext and TLS sockets share. */
export function socketOptions({ host, port }: Address, listener: TransportListener) {
  return {
    host,
    port,
    // The socket reads directly into the response's buffer, with no copy.
    onread: {
      buffer: () => listener.nextBuffer(),
      callback(length: number, buffer: Uint8Array) {
        listener.onData(buffer.subarray(0, length));
        return true;
      },
    },
  };
}

/** Wraps a Node socket as a `TransportSocket`. `explain` converts the socket's error before the listener gets it. */
export function adopt(
  socket: Socket,
  readyEvent: "connect" | "secureConnect",
  listener: TransportListener,
  explain = (failure: unknown) => failure,
): TransportSocket {
  let failure: unknown;
  socket.setNoDelay(true).setKeepAlive(true);
  socket.on(readyEvent, () => listener.onConnect());
  socket.on("error", (error) => {
    failure ??= error;
    // A TLS alert after the handshake leaves the socket open.
    socket.destroy();
  });
  socket.on("close", () => listener.onClose(explain(failure)));
  return { write: (bytes) => void socket.write(bytes), close: () => void socket.destroy() };
}
