export interface ListenOptions {
  /** The port that clients bootstrap from; by default a free one. Further brokers get free ports. */
  port?: number;
  /** The interface to listen on. @default "127.0.0.1" */
  host?: string;
  /** The host that clients are given for every broker; by default, the address that they connected to. */
  advertisedHost?: string;
}

export const LISTEN_OPTIONS: (keyof ListenOptions)[] = ["port", "host", "advertisedHost"];

/** A proxy or a replay. Clients connect to it as to a Kafka cluster. */
export interface DebugServer extends AsyncDisposable {
  /** The `host:port` to give a client. */
  readonly bootstrapServers: string;
  /** Drops every connection, and stops listening. */
  close(): Promise<void>;
}
