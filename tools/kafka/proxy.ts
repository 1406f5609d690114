import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { HOST } from "./plan.ts";
import { freePort } from "./ports.ts";

interface Link {
  readonly sockets: Socket[];
  /** Known once the first request has come. */
  clientId?: string;
  isSilent: boolean;
}

/** A TCP proxy on the loopback interface, in front of one broker. A fault that lasts gives the function that ends it. */
export class FaultyProxy {
  readonly port: number;
  readonly brokerPort: number;
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #links = new Set<Link>();
  readonly #silences = new Set<(link: Link) => boolean>();
  readonly #delays = new Set<{ ms: number }>();

  static async open(brokerPort: number): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(await freePort(), brokerPort);
    await once(proxy.#server.listen(proxy.port, HOST), "listening");
    return proxy;
  }

  private constructor(port: number, brokerPort: number) {
    this.port = port;
    this.brokerPort = brokerPort;
  }

  /** Resets every connection, whatever it is in the middle of. */
  cut(): void {
    for (const { sockets } of this.#links) sockets[0].resetAndDestroy();
  }

  /**
   * Drops all bytes, of one client or of all, and closes nothing, as a firewall that has forgotten a connection does.
   * After the fault new connections work; those that it touched stay silent.
   */
  silence(clientId?: string): () => void {
    const matches = (link: Link) => clientId === undefined || link.clientId === clientId;
    for (const link of this.#links) link.isSilent ||= matches(link);
    this.#silences.add(matches);
    return () => void this.#silences.delete(matches);
  }

  /** Holds everything back by this long, each way. */
  delay(ms: number): () => void {
    const delay = { ms };
    this.#delays.add(delay);
    return () => void this.#delays.delete(delay);
  }

  close(): void {
    this.#server.close();
    this.cut();
  }

  #accept(client: Socket): void {
    const broker = connect({ host: HOST, port: this.brokerPort, noDelay: true });
    const link: Link = { sockets: [client, broker], isSilent: false };
    this.#links.add(link);
    client.once("data", (request) => {
      link.clientId = clientIdOf(request);
      link.isSilent ||= [...this.#silences].some((matches) => matches(link));
    });
    client.on("close", () => {
      this.#links.delete(link);
      broker.destroy();
    });
    broker.on("close", () => link.isSilent || client.destroy());
    this.#forward(link, client, broker);
    this.#forward(link, broker, client);
  }

  #forward(link: Link, from: Socket, to: Socket): void {
    let sent = Promise.resolve();
    // "close" follows, and ends the link.
    from.on("error", () => {});
    from.on("data", (bytes) => {
      const ms = Math.max(0, ...[...this.#delays].map((delay) => delay.ms));
      const due = ms > 0 ? new Promise((resolve) => setTimeout(resolve, ms)) : undefined;
      sent = Promise.all([sent, due]).then(() => void (link.isSilent || to.destroyed || to.write(bytes)));
    });
  }
}

/** It follows the size, the API's key and version, and the correlation id. */
function clientIdOf(request: Buffer): string | undefined {
  return request.length < 14 ? undefined : request.toString("utf8", 14, 14 + request.readInt16BE(12));
}
