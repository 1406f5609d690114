import type { Address } from "./transport.ts";

/** A server's end of a connection. Reading only as fast as it answers is what bounds its memory. */
export interface AcceptedSocket {
  readonly localHost: string;
  readonly remoteHost: string;
  /** Ends when the connection does, for whatever reason. */
  readonly chunks: AsyncIterable<Uint8Array>;
  /** Resolves once the bytes have left, or the connection has ended. */
  write(bytes: Uint8Array): Promise<void>;
  close(): void;
}

export interface ListeningPort {
  readonly port: number;
  /** Resolves once the connections, which the caller must close, have ended too. */
  close(): Promise<void>;
}

/** What `#listen` exports. The port 0 is any free one. */
export type Listen = (address: Address, accept: (socket: AcceptedSocket) => void) => Promise<ListeningPort>;
