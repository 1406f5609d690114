import type { Backend, ClusterNode } from "./backend.ts";
import { launch } from "./launch.ts";
import { type BrokerPlan, HOST, LATEST, type Plan, type PlanOptions, planCluster } from "./plan.ts";
import { advertisedListeners } from "./properties.ts";
import { waitUntilServing } from "./ready.ts";
import type { ToolTarget } from "./tools.ts";

export type ClusterOptions = Partial<PlanOptions>;

/** A cluster as plain data, which can be handed to another process. */
export interface ClusterInfo extends ToolTarget {
  version: string;
  /** Where the brokers really listen, whatever they advertise. */
  bootstrapServers: string;
  brokers: { id: number; host: string; port: number }[];
}

export interface Broker {
  id: number;
  host: string;
  port: number;
  /** Shuts down in good order, handing leadership over first. */
  stop(): Promise<void>;
  kill(): Promise<void>;
  /** Starts again on the same port and data, and resolves once it serves requests. */
  start(options?: { advertisedPort: number }): Promise<void>;
  /** Suspends the process: its sockets stay open, and nothing answers. */
  freeze(): Promise<void>;
  thaw(): Promise<void>;
}

export interface Cluster extends ClusterInfo {
  brokers: Broker[];
  /** The process that keeps the metadata. With one KRaft broker, it is that broker. */
  controller: ClusterNode;
  /** It may still be starting. */
  spareController?: { id: number; host: string; port: number; node: ClusterNode };
  info: ClusterInfo;
  /** Ends every process and deletes the data. */
  stop(): Promise<void>;
}

/** Starts real Kafka: in a container where Docker answers, else on the local JVM. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const plan = await planCluster({ version: LATEST, brokers: 1, ...options });
  const backend = await launch(plan);
  try {
    const ids = plan.brokers.map(({ id }) => id);
    await Promise.all(plan.brokers.map(({ id, port }) => waitUntilServing(port, ids, backend.node(id))));
  } catch (error) {
    await backend.destroy();
    throw error;
  }
  const info = describe(plan, backend);
  const brokers = plan.brokers.map((broker) => control(broker, backend));
  const spare = plan.spareController;
  const spareController = spare && { ...spare, host: HOST, node: backend.node(spare.id) };
  return { ...info, info, brokers, spareController, controller: backend.node(plan.quorum.id), stop: backend.destroy };
}

function describe({ version, brokers }: Plan, backend: Backend): ClusterInfo {
  return {
    version,
    bootstrapServers: brokers.map(({ port }) => `${HOST}:${port}`).join(","),
    brokers: brokers.map(({ id, port }) => ({ id, host: HOST, port })),
    tools: { ...backend.toolHome(), servers: brokers.map(({ internalPort }) => `${HOST}:${internalPort}`).join(",") },
  };
}

function control(broker: BrokerPlan, backend: Backend): Broker {
  const node = backend.node(broker.id);
  return {
    id: broker.id,
    host: HOST,
    port: broker.port,
    stop: () => node.end("SIGTERM"),
    kill: () => node.end("SIGKILL"),
    freeze: () => node.freeze(),
    thaw: () => node.thaw(),
    async start(options) {
      await node.start(options && { "advertised.listeners": advertisedListeners({ ...broker, ...options }) });
      await waitUntilServing(broker.port, [broker.id], node);
    },
  };
}
