import { connect, type Socket } from "cloudflare:sockets";
import { formatAddress, type Transport, type TransportListener } from "../../common/transport.ts";

/** The runtime's own reads are of 4 KiB. */
const READ_BYTES = 64 * 1024;

export function socketTransport(secureTransport: "on" | "off"): Transport {
  return {
    connect(address, listener) {
      const socket = connect(formatAddress(address), { secureTransport });
      const writer = socket.writable.getWriter();
      // Whatever fails a write or the socket fails the read too.
      socket.closed.catch(ignore);
      read(socket, listener).then(() => listener.onClose(), listener.onClose);
      return {
        write: (bytes) => void writer.write(bytes).catch(ignore),
        close: () => void socket.close().catch(ignore),
      };
    },
  };
}

async function read(socket: Socket, listener: TransportListener): Promise<void> {
  await socket.opened;
  listener.onConnect();
  const reader = socket.readable.getReader({ mode: "byob" });
  // A read takes its buffer away and gives it back, so it cannot go straight into a frame.
  let buffer: Uint8Array = new Uint8Array(READ_BYTES);
  for (;;) {
    const { done, value } = await reader.read(buffer);
    if (done) return;
    listener.onData(value);
    buffer = new Uint8Array(value.buffer);
  }
}

function ignore(): void {}
