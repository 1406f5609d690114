import { connect, type Socket } from "cloudflare:sockets";
import { KafkaError } from "../../common/errors.ts";
import { type Address, formatAddress, type Transport, type TransportListener } from "../../common/transport.ts";

/** By default the runtime reads only 4 KiB at a time. */
const READ_BYTES = 64 * 1024;

export function socketTransport(secureTransport: "on" | "off"): Transport {
  return {
    connect(address, listener) {
      const socket = connect(formatAddress(address), { secureTransport });
      const writer = socket.writable.getWriter();
      let isClosed = false;
      // Any write or socket error also fails the read, which reports it.
      socket.closed.catch(ignore);
      const opened = socket.opened.catch(async (error) => {
        throw secureTransport === "on" && !isClosed && (await isListening(address)) ? handshakeFailure() : error;
      });
      opened.then(() => read(socket, listener)).then(() => listener.onClose(), listener.onClose);
      return {
        write: (bytes) => void writer.write(bytes).catch(ignore),
        close() {
          isClosed = true;
          socket.close().catch(ignore);
        },
      };
    },
  };
}

async function read(socket: Socket, listener: TransportListener): Promise<void> {
  listener.onConnect();
  const reader = socket.readable.getReader({ mode: "byob" });
  // A BYOB read detaches its buffer and returns a new one, so it cannot read directly into a frame's buffer.
  let buffer: Uint8Array = new Uint8Array(READ_BYTES);
  for (;;) {
    const { done, value } = await reader.read(buffer);
    if (done) return;
    listener.onData(value);
    buffer = new Uint8Array(value.buffer);
  }
}

/**
 * The runtime reports the same error for a closed port and a bad certificate. A plain TCP connection, on which nothing
 * is sent, tells them apart.
 */
async function isListening(address: Address): Promise<boolean> {
  const socket = connect(formatAddress(address), { secureTransport: "off" });
  socket.closed.catch(ignore);
  const isOpen = await socket.opened.then(
    () => true,
    () => false,
  );
  socket.close().catch(ignore);
  return isOpen;
}

function handshakeFailure(): KafkaError {
  const message =
    "the TLS handshake failed, and a Worker is not told why. The port must speak TLS, with a certificate that is " +
    "from a public CA, is for that host name, and has not expired.";
  return new KafkaError("SSL_AUTHENTICATION_FAILED", message, { retriable: true });
}

function ignore(): void {}
