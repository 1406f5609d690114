import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { invalidArgument } from "../../cluster/arguments.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { type Address, formatAddress } from "../../common/transport.ts";
import { eachStruct } from "../wire/fields.ts";
import type { ListenOptions } from "./options.ts";

/** The responses that tell a client where brokers are. */
export const ADDRESS_APIS = [
  "Metadata",
  "FindCoordinator",
  "DescribeCluster",
  "Fetch",
  "Produce",
  "ShareFetch",
  "ShareAcknowledge",
];

/** Serves one connection. The broker is undefined on the port that clients bootstrap from. */
type Handler = (client: Socket, broker: Address | undefined) => Promise<void>;

/** The broker that the bootstrap port always leads to. It needs no port of its own, under any of its names. */
interface SoleBroker {
  readonly address: Address;
  isAlias?(other: Address): Promise<boolean>;
}

/** A listening port. A port for a broker may be open before any broker has been given it. */
interface Door {
  port: number;
  broker: Address | undefined;
}

/** The local ports that stand in for a cluster: one bootstrap port, and one port for each broker. */
export class Listeners {
  isClosed = false;
  readonly #options: ListenOptions;
  readonly #handler: Handler;
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #handling = new Set<Promise<void>>();
  readonly #ports = new Map<string, Promise<number>>();
  /** Those of `brokerPorts` that no broker has yet. */
  readonly #spare: Door[] = [];
  #sole: (SoleBroker & { port: number }) | undefined;

  constructor(options: ListenOptions, handler: Handler) {
    const { brokerPorts = [] } = options;
    if (
      !Array.isArray(brokerPorts) ||
      !brokerPorts.every((port) => Number.isInteger(port) && port > 0 && port <= 0xffff)
    )
      throw invalidArgument('"brokerPorts" must be a list of ports, such as [19093, 19094].');
    this.#options = options;
    this.#handler = handler;
  }

  /** Opens all fixed ports at once, so that one that is in use fails now and not in the middle of the traffic. */
  async open(sole?: SoleBroker): Promise<Address> {
    try {
      const { port } = await this.#listen(this.#options.port ?? 0);
      for (const each of this.#options.brokerPorts ?? []) this.#spare.push(await this.#listen(each));
      this.#sole = sole && { ...sole, port };
      return { host: this.#host, port };
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Replaces the broker addresses in a response body with our own. Returns whether the body had any. */
  async redirect(body: object, client: Socket): Promise<boolean> {
    const named: { host: string; port: number; nodeId?: number; brokerId?: number }[] = [];
    eachStruct(body, (struct) => {
      if (struct.host && (struct.port as number) > 0) named.push(struct as (typeof named)[number]);
    });
    // Brokers are listed in any order, and each should get the same port in every run.
    named.sort((a, b) => (a.nodeId ?? a.brokerId ?? 0) - (b.nodeId ?? b.brokerId ?? 0));
    // The address that the client connected to is reachable for it, even if we listen on every interface.
    const host = this.#options.advertisedHost ?? client.localAddress?.replace(/^::ffff:/, "") ?? this.#host;
    for (const entry of named) {
      const broker = { host: entry.host, port: entry.port };
      const port = this.#ports.get(formatAddress(broker)) ?? this.#portFor(broker);
      this.#ports.set(formatAddress(broker), port);
      // If listening fails, forget the port, so that the next response tries again.
      port.catch(() => this.#ports.delete(formatAddress(broker)));
      Object.assign(entry, { host, port: await port });
    }
    return named.length > 0;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.allSettled(this.#ports.values());
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
    await Promise.all(this.#handling);
  }

  get #host(): string {
    return this.#options.host ?? "127.0.0.1";
  }

  async #portFor(broker: Address): Promise<number> {
    const sole = this.#sole;
    if (sole && (formatAddress(sole.address) === formatAddress(broker) || (await sole.isAlias?.(broker))))
      return sole.port;
    const door = this.#options.brokerPorts ? this.#spare.shift() : await this.#listen(0);
    if (!door) {
      throw invalidArgument(
        `No port is left for the broker ${formatAddress(broker)}. Give more to --broker-ports (in a program, brokerPorts).`,
      );
    }
    door.broker = broker;
    return door.port;
  }

  async #listen(port: number): Promise<Door> {
    if (this.isClosed) throw new KafkaError("CLOSED", "It is closed.");
    const door: Door = { port, broker: undefined };
    // Half open, so that a client which has finished writing still gets its answers.
    const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => this.#accept(client, door.broker));
    try {
      await once(server.listen(port, this.#host), "listening");
    } catch (cause) {
      const address = formatAddress({ host: this.#host, port });
      throw new KafkaError("NETWORK_EXCEPTION", `Cannot listen on ${address}: ${messageOf(cause)}.`, { cause });
    }
    this.#servers.push(server);
    door.port = (server.address() as AddressInfo).port;
    return door;
  }

  #accept(client: Socket, broker: Address | undefined): void {
    this.#sockets.add(client.on("error", () => {}));
    const handling = this.#handler(client, broker).finally(() => {
      client.destroy();
      this.#sockets.delete(client);
      this.#handling.delete(handling);
    });
    this.#handling.add(handling);
  }
}
