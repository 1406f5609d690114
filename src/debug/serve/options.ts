export interface ListenOptions {
  /** The port that clients bootstrap from; by default a free one. */
  port?: number;
  /** The ports for further brokers, which get them in the order of their ids. By default, free ones. */
  brokerPorts?: readonly number[];
  /** The interface to listen on. @default "127.0.0.1" */
  host?: string;
  /** The host that clients are given for every broker; by default, the address that they connected to. */
  advertisedHost?: string;
}

export const LISTEN_OPTIONS: (keyof ListenOptions)[] = ["port", "brokerPorts", "host", "advertisedHost"];

/** A proxy or a replay. Clients connect to it as to a Kafka cluster. */
export interface DebugServer extends AsyncDisposable {
  /** The `host:port` to give a client. */
  readonly bootstrapServers: string;
  /** Drops every connection, and stops listening. */
  close(): Promise<void>;
}
