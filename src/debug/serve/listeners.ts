import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { type Address, formatAddress } from "../../common/transport.ts";
import { eachStruct } from "../wire/fields.ts";
import type { ListenOptions } from "./options.ts";

/** The responses that tell a client where brokers are. */
export const ADDRESS_APIS = ["Metadata", "FindCoordinator", "DescribeCluster", "Fetch", "Produce"];

/** Serves one connection. The broker is undefined on the port that clients bootstrap from. */
type Handler = (client: Socket, broker: Address | undefined) => Promise<void>;

/** The local ports that stand in for a cluster: one bootstrap port, and one free port for each broker. */
export class Listeners {
  isClosed = false;
  readonly #options: ListenOptions;
  readonly #handler: Handler;
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #handling = new Set<Promise<void>>();
  readonly #ports = new Map<string, Promise<number>>();

  constructor(options: ListenOptions, handler: Handler) {
    this.#options = options;
    this.#handler = handler;
  }

  /** If the bootstrap port always leads to one broker, pass that broker as `sole`. It then needs no port of its own. */
  async open(sole?: Address): Promise<Address> {
    const port = await this.#listen(this.#options.port ?? 0, undefined);
    if (sole) this.#ports.set(formatAddress(sole), Promise.resolve(port));
    return { host: this.#host, port };
  }

  /** Replaces the broker addresses in a response body with our own. Returns whether the body had any. */
  async redirect(body: object, client: Socket): Promise<boolean> {
    const named: { host: string; port: number }[] = [];
    eachStruct(body, (struct) => {
      if (struct.host && (struct.port as number) > 0) named.push(struct as (typeof named)[number]);
    });
    // The address that the client connected to is reachable for it, even if we listen on every interface.
    const host = this.#options.advertisedHost ?? client.localAddress?.replace(/^::ffff:/, "") ?? this.#host;
    for (const entry of named) {
      const broker = { host: entry.host, port: entry.port };
      const port = this.#ports.get(formatAddress(broker)) ?? this.#listen(0, broker);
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

  async #listen(port: number, broker: Address | undefined): Promise<number> {
    if (this.isClosed) throw new KafkaError("CLOSED", "It is closed.");
    // Half open, so that a client which has finished writing still gets its answers.
    const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => this.#accept(client, broker));
    try {
      await once(server.listen(port, this.#host), "listening");
    } catch (cause) {
      const address = formatAddress({ host: this.#host, port });
      throw new KafkaError("NETWORK_EXCEPTION", `Cannot listen on ${address}: ${messageOf(cause)}.`, { cause });
    }
    this.#servers.push(server);
    return (server.address() as AddressInfo).port;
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
