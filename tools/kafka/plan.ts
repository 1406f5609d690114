import { freePort } from "./ports.ts";

export const HOST = "127.0.0.1";
export const LATEST = "4.4.0";
export type KafkaVersion = typeof LATEST | "3.9.1" | "2.8.2" | "2.1.1";
export type Properties = Record<string, string | number | boolean>;

export interface PlanOptions {
  version: KafkaVersion;
  /** Their ids count from 1. Where there are several, broker 1 is in "rack-1", and so on. */
  brokers: number;
  /** Broker properties, which override ours. */
  properties?: Properties;
  /** The feature `transaction.version`, from Kafka 4.0 on. By default the newest: 2, which is KIP-890. */
  transactionVersion?: 0 | 1 | 2;
  /** More listeners for a single broker, by name. They advertise "localhost", and by default their own port. */
  listeners?: Record<string, { protocol: string; port: number; advertisedPort?: number }>;
  /** How many log directories each broker has. */
  logDirs?: number;
  /** Makes the quorum dynamic (KIP-853), and starts a second controller, which has no vote. */
  spareController?: boolean;
  /** The test dials the internal listener or the controller, which a container does not publish. */
  exposesEveryPort?: boolean;
  /** For `kafka-storage format`. */
  formatFlags?: string[];
  /** For a broker with `listeners`: its system properties, and a directory of classes, such as callback handlers. */
  jvm?: { properties?: Properties; classes?: string };
  /** Is told where a broker will listen, and gives the port that it advertises instead, such as a proxy's. */
  advertise?(broker: { id: number; host: string; port: number }): number | Promise<number>;
}

export interface BrokerPlan {
  id: number;
  port: number;
  advertisedPort: number;
  /** For replication and Kafka's tools, which thus never pass through a test's proxy. */
  internalPort: number;
  logDirs: number;
  listeners: PlanOptions["listeners"];
}

export interface Plan {
  version: KafkaVersion;
  brokers: BrokerPlan[];
  /** Who keeps the metadata: the one broker itself, or a process apart, so that any broker may be killed. */
  quorum: { kind: "combined" | "controller" | "zookeeper"; id: number; port: number };
  spareController?: { id: number; port: number };
  overrides: Properties;
  exposesEveryPort: boolean;
  /** For `kafka-storage format`. */
  formatFlags: string[];
  jvm: NonNullable<PlanOptions["jvm"]>;
}

/** Fixes the ids and ports. A broker must know its public port before it starts, and keep it over a restart. */
export async function planCluster(options: PlanOptions): Promise<Plan> {
  const { version, brokers: count, properties, transactionVersion, listeners = {}, jvm = {}, advertise } = options;
  const brokers: BrokerPlan[] = [];
  for (let id = 1; id <= count; id++) {
    const port = await freePort();
    const advertisedPort = (await advertise?.({ id, host: HOST, port })) ?? port;
    brokers.push({
      id,
      port,
      advertisedPort,
      internalPort: await freePort(),
      logDirs: options.logDirs ?? 1,
      listeners,
    });
  }
  const kind = version.startsWith("2.") ? "zookeeper" : count === 1 ? "combined" : "controller";
  const quorum = { kind, id: kind === "combined" ? 1 : 1000, port: await freePort() } as const;
  const formatFlags = [...(options.formatFlags ?? [])];
  if (transactionVersion !== undefined) formatFlags.push("--feature", `transaction.version=${transactionVersion}`);
  const exposesEveryPort = options.exposesEveryPort ?? false;
  const spareController = options.spareController ? { id: 2000, port: await freePort() } : undefined;
  return { version, brokers, quorum, spareController, overrides: properties ?? {}, exposesEveryPort, formatFlags, jvm };
}
