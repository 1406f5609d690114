import { isIP, type Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { connect } from "node:tls";
import type { Transport } from "../common/transport.ts";
import { openSocket } from "../runtime/node/sockets.ts";

export interface ISocketFactoryArgs {
  host: string;
  port: number;
  ssl: ConnectionOptions;
  onConnect: () => void;
}

export type ISocketFactory = (args: ISocketFactoryArgs) => Socket;

/** @internal Undefined for plain sockets, which the clients open themselves. */
export function transportOf(ssl?: ConnectionOptions | boolean, factory?: ISocketFactory): Transport | undefined {
  if (!ssl && !factory) return undefined;
  const open = factory ? factoryOpener(factory, ssl) : tlsOpener(ssl === true ? {} : (ssl as ConnectionOptions));
  return { connect: open, connectTls: open };
}

function tlsOpener(options: ConnectionOptions): Transport["connect"] {
  return (address, listener) =>
    openSocket(address, listener, "secureConnect", (target) => ({
      socket: connect({ ...target, servername: isIP(target.host) ? undefined : target.host, ...options }),
    }));
}

function factoryOpener(factory: ISocketFactory, ssl?: ConnectionOptions | boolean): Transport["connect"] {
  return ({ host, port }, listener) => {
    // A factory may call back at once, which a transport must not.
    const onConnect = () => void Promise.resolve().then(() => listener.onConnect());
    const socket = factory({ host, port, ssl: ssl as ConnectionOptions, onConnect });
    socket.on("data", (bytes: Uint8Array) => listener.onData(bytes));
    socket.on("error", (error) => listener.onClose(error));
    socket.on("timeout", () => listener.onClose(new Error("the socket timed out")));
    socket.on("end", () => listener.onClose());
    socket.on("close", () => listener.onClose());
    return { write: (bytes) => void socket.write(bytes), close: () => void socket.destroy() };
  };
}
