import { isIP, type Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { connect } from "node:tls";
import { KafkaError, messageOf } from "../common/errors.ts";
import type { Transport } from "../common/transport.ts";
import { openSocket } from "../runtime/node/sockets.ts";
import { explainFailure, type Phase } from "../runtime/node/tls/failures.ts";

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
    openSocket(address, listener, "secureConnect", (target) => {
      const socket = connectTls({ ...target, servername: isIP(target.host) ? undefined : target.host, ...options });
      let phase: Phase = "connecting";
      socket.on("connect", () => {
        phase = "handshake";
      });
      socket.on("secureConnect", () => {
        phase = "open";
      });
      return { socket, explain: (failure) => explain(failure, phase) };
    });
}

function connectTls(options: ConnectionOptions): Socket {
  try {
    return connect(options);
  } catch (error) {
    const message = `the ssl option is unusable (${messageOf(error)}). Its key and cert take PEM text, not paths.`;
    throw new KafkaError("SSL_AUTHENTICATION_FAILED", message);
  }
}

/** Node's own text stays in the message, since programs match it. */
function explain(failure: unknown, phase: Phase): unknown {
  const explained = explainFailure(failure, phase);
  if (explained instanceof KafkaError && failure instanceof Error)
    explained.message += ` Node says: ${failure.message.trim()}`;
  return explained;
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
