import type { Backend } from "./backend.ts";
import { launch } from "./launch.ts";
import { HOST, LATEST, type Plan, type PlanOptions, planCluster } from "./plan.ts";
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
  start(): Promise<void>;
  /** Suspends the process: its sockets stay open, and nothing answers. */
  freeze(): Promise<void>;
  thaw(): Promise<void>;
}

export interface Cluster extends ClusterInfo {
  brokers: Broker[];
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
  return { ...info, info, brokers: info.brokers.map((broker) => control(broker, backend)), stop: backend.destroy };
}

function describe({ version, brokers }: Plan, backend: Backend): ClusterInfo {
  return {
    version,
    bootstrapServers: brokers.map(({ port }) => `${HOST}:${port}`).join(","),
    brokers: brokers.map(({ id, port }) => ({ id, host: HOST, port })),
    tools: { ...backend.toolHome(), servers: brokers.map(({ internalPort }) => `${HOST}:${internalPort}`).join(",") },
  };
}

function control(broker: ClusterInfo["brokers"][number], backend: Backend): Broker {
  const node = backend.node(broker.id);
  return {
    ...broker,
    stop: () => node.end("SIGTERM"),
    kill: () => node.end("SIGKILL"),
    freeze: () => node.freeze(),
    thaw: () => node.thaw(),
    async start() {
      await node.start();
      await waitUntilServing(broker.port, [broker.id], node);
    },
  };
}
