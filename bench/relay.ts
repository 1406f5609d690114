import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { HOST } from "../tools/kafka/plan.ts";

export const ROUND_TRIP_MS = 50;

/** The two ports of one of the broker's listeners: it listens on one, and advertises the relay's. */
export interface Route {
  port: number;
  advertisedPort: number;
}

/** Puts the broker 50 ms away, with no limit on bandwidth. */
export class Relay {
  /**
   * The longest chain of round trips that has come back to the client. What a client sends counts as caused by all
   * that it has received, on any connection. So round trips that overlap count once, and a pause counts for nothing.
   */
  roundTrips = 0;
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #sockets = new Set<Socket>();
  readonly #route: Route;

  static async open(route: Route): Promise<Relay> {
    const relay = new Relay(route);
    await once(relay.#server.listen(route.advertisedPort, HOST), "listening");
    return relay;
  }

  private constructor(route: Route) {
    this.#route = route;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    await once(this.#server.close(), "close");
  }

  #accept(client: Socket): void {
    const broker = connect({ host: HOST, port: this.#route.port, noDelay: true });
    const later = (step: () => void) => setTimeout(step, ROUND_TRIP_MS / 2);
    // Loopback connects at once, so the client's first bytes wait for the round trip of TCP's handshake.
    const connectedAfter = this.roundTrips + 1;
    let askedAfter = connectedAfter;
    client.pause();
    setTimeout(() => client.resume(), ROUND_TRIP_MS);
    client.on("data", (bytes) => {
      const sentAfter = Math.max(connectedAfter, this.roundTrips);
      later(() => {
        askedAfter = sentAfter;
        broker.write(bytes);
      });
    });
    broker.on("data", (bytes) => {
      const chain = askedAfter + 1;
      later(() => {
        if (client.destroyed) return;
        this.roundTrips = Math.max(this.roundTrips, chain);
        client.write(bytes);
      });
    });
    for (const [socket, other] of [
      [client, broker],
      [broker, client],
    ]) {
      this.#sockets.add(socket);
      // A turn ends with its process, which resets its connections.
      socket.on("error", () => {});
      socket.on("close", () => later(() => other.destroy()));
    }
  }
}
