/** The part of the module that we use. */
declare module "cloudflare:sockets" {
  export interface Socket {
    readonly opened: Promise<unknown>;
    readonly closed: Promise<void>;
    readonly readable: ReadableStream<Uint8Array>;
    readonly writable: WritableStream<Uint8Array>;
    close(): Promise<void>;
  }
  export function connect(address: string, options: { secureTransport: "on" | "off" }): Socket;
}
