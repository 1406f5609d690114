import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { KafkaError, messageOf } from "../../common/errors.ts";
import type { AcceptedSocket, Listen } from "../../common/listening.ts";
import { formatAddress } from "../../common/transport.ts";

export const listen: Listen = async (address, accept) => {
  // Half open, so that a client which has finished writing still gets its answers.
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (socket) => accept(accepted(socket)));
  try {
    await once(server.listen(address.port, address.host), "listening");
  } catch (cause) {
    const message = `Cannot listen on ${formatAddress(address)}: ${messageOf(cause)}.`;
    throw new KafkaError("NETWORK_EXCEPTION", message, { cause });
  }
  return {
    port: (server.address() as AddressInfo).port,
    close: () => new Promise((resolve) => server.close(() => resolve())),
  };
};

function accepted(socket: Socket): AcceptedSocket {
  const plain = (host = "") => host.replace(/^::ffff:/, "");
  socket.on("error", () => {});
  return {
    localHost: plain(socket.localAddress),
    remoteHost: plain(socket.remoteAddress),
    chunks: chunksOf(socket),
    write: (bytes) => new Promise((resolve) => socket.write(bytes, () => resolve())),
    close: () => void socket.destroy(),
  };
}

async function* chunksOf(socket: Socket): AsyncGenerator<Uint8Array> {
  try {
    yield* socket;
  } catch {
    // A client may reset its connection at any moment.
  }
}
