import { listen } from "#listen";
import { invalidArgument } from "../../cluster/arguments.ts";
import { checkFields } from "../../common/fields.ts";
import type { AcceptedSocket, ListeningPort } from "../../common/listening.ts";
import { type Address, formatAddress, parseAddress } from "../../common/transport.ts";
import { checkWhole } from "../options.ts";
import type { Connections } from "./connections.ts";

export interface PortOptions {
  /** The port of broker 1. The others take the ports after it. By default, each takes a free one. */
  readonly port?: number;
  /** The interface to listen on. @default "127.0.0.1" */
  readonly host?: string;
  /** The host that clients are given for every broker; by default, the address that they connected to. */
  readonly advertisedHost?: string;
}

/** Wraps each connection, to record it. */
export type Tap = (socket: AcceptedSocket, broker: Address) => AcceptedSocket;

export interface Listeners {
  readonly bootstrapServers: string;
  close(): Promise<void>;
}

/** Opens a TCP port for each broker. */
export async function openListeners(
  brokerIds: readonly number[],
  connections: Connections,
  options: PortOptions,
  tap: Tap = (socket) => socket,
): Promise<Listeners> {
  checkFields(options, ["port", "host", "advertisedHost"], "The options object");
  const { port = 0, host = "127.0.0.1", advertisedHost } = options;
  checkWhole(port, '"port"', 0, 0x10000 - brokerIds.length);
  for (const [name, value] of Object.entries({ host, advertisedHost })) {
    if (value !== undefined && (typeof value !== "string" || !parseAddress(formatAddress({ host: value, port: 1 }))))
      throw invalidArgument(`"${name}" must be a host name or an IP address, with no port.`);
  }
  const ports: ListeningPort[] = [];
  const close = async () => void (await Promise.all(ports.map((each) => each.close())));
  const accept = (brokerId: number) => (socket: AcceptedSocket) => {
    // Until every port is open, there are no addresses to give out.
    if (ports.length < brokerIds.length) return socket.close();
    const addressOf = (id: number) => ({
      host: advertisedHost ?? socket.localHost,
      port: (ports[id - 1] as ListeningPort).port,
    });
    void connections.serve(tap(socket, addressOf(brokerId)), { brokerId, addressOf });
  };
  try {
    for (const id of brokerIds) ports.push(await listen({ host, port: port && port + id - 1 }, accept(id)));
  } catch (error) {
    await close();
    throw error;
  }
  return { bootstrapServers: ports.map(({ port }) => formatAddress({ host, port })).join(), close };
}
