import type { Segment } from "./segment.ts";
import { type StreamListener, TcpConnection } from "./tcp-connection.ts";

/**
 * Above this limit, the oldest connections are closed. Closed ones count too: they are kept to drop retransmissions.
 */
const MAX_CONNECTIONS = 20_000;
const EXPIRY_INTERVAL_MS = 250;

/** Sorts a capture's segments into connections. */
export class TcpConnections {
  readonly #onOpen: (first: Segment) => StreamListener;
  readonly #connections = new Map<string, { firstSender: string; connection: TcpConnection }>();
  readonly #waiting = new Set<TcpConnection>();
  #time = 0;
  #expiredAt = 0;

  constructor(onOpen: (first: Segment) => StreamListener) {
    this.#onOpen = onOpen;
  }

  push(segment: Segment): void {
    const { from, to, time } = segment;
    this.#time = time;
    if (Math.abs(time - this.#expiredAt) > EXPIRY_INTERVAL_MS) this.#expire();
    const key = from < to ? `${from} ${to}` : `${to} ${from}`;
    let entry = this.#connections.get(key);
    if (!entry || entry.connection.isReplacedBy(entry.firstSender === from ? 0 : 1, segment)) {
      this.#close(key);
      if (this.#connections.size >= MAX_CONNECTIONS) this.#makeRoom();
      entry = { firstSender: from, connection: new TcpConnection(this.#onOpen(segment)) };
      this.#connections.set(key, entry);
    }
    entry.connection.push(entry.firstSender === from ? 0 : 1, segment);
    if (entry.connection.isWaiting) this.#waiting.add(entry.connection);
  }

  end(): void {
    for (const key of this.#connections.keys()) this.#close(key);
  }

  #expire(): void {
    this.#expiredAt = this.#time;
    for (const connection of this.#waiting) {
      connection.expire(this.#time);
      if (!connection.isWaiting) this.#waiting.delete(connection);
    }
  }

  #makeRoom(): void {
    for (const [key, { connection }] of this.#connections) if (connection.isClosed) this.#connections.delete(key);
    for (const key of this.#connections.keys()) if (this.#connections.size > MAX_CONNECTIONS * 0.9) this.#close(key);
  }

  #close(key: string): void {
    this.#connections.get(key)?.connection.close(this.#time);
    this.#connections.delete(key);
  }
}
