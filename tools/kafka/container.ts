import {
  GenericContainer,
  getContainerRuntimeClient,
  type StartedTestContainer,
  StartupCheckStrategy,
  type StartupStatus,
} from "testcontainers";
import type { Backend, ClusterNode } from "./backend.ts";
import { type BrokerPlan, HOST, type Plan } from "./plan.ts";
import { brokerProperties, CLUSTER_ID } from "./properties.ts";

const FILE = "/etc/kafka/kafka-wire.properties";

// In place of the image's own command, which builds its properties from environment variables.
const COMMAND = `/opt/kafka/bin/kafka-storage.sh format --ignore-formatted -t ${CLUSTER_ID} -c ${FILE} "$@" &&
  exec /opt/kafka/bin/kafka-server-start.sh ${FILE}`;

export function dockerAnswers(): Promise<boolean> {
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

/** One broker in Apache's image. If this process dies, testcontainers' reaper removes the container. */
export async function containerBackend(plan: Plan): Promise<Backend> {
  const [broker] = plan.brokers as [BrokerPlan];
  const started = await new LoopbackContainer(`apache/kafka:${plan.version}`)
    .withLoopbackPort(broker.port)
    // Docker forwards a published port to the container's outer interface, not to its loopback.
    .withCopyContentToContainer([
      { target: FILE, mode: 0o644, content: brokerProperties(plan, broker, "/var/lib/kafka/data", "0.0.0.0") },
    ])
    .withCommand(["bash", "-c", COMMAND, "bash", ...plan.formatFlags])
    .withWaitStrategy(new NoWait())
    .start();
  const node = await containerNode(started);
  return {
    node: () => node,
    toolHome: () => ({ containerId: started.getId() }),
    destroy: async () => void (await started.stop()),
  };
}

async function containerNode(started: StartedTestContainer): Promise<ClusterNode> {
  const container = (await getContainerRuntimeClient()).container.getById(started.getId());
  const state = async () => (await container.inspect()).State;
  const thaw = async () => {
    if ((await state()).Paused) await container.unpause();
  };
  return {
    async start(overrides) {
      if (overrides) throw new Error("A broker in a container keeps the properties that it first started with.");
      await container.start();
    },
    async end(signal) {
      if (!(await state()).Running) return;
      await thaw();
      await container.kill({ signal });
      await container.wait();
    },
    freeze: () => container.pause(),
    thaw,
    isRunning: async () => (await state()).Running,
    log: async () => String(await container.logs({ stdout: true, stderr: true, tail: 100 })),
  };
}

class LoopbackContainer extends GenericContainer {
  /** `withExposedPorts` alone would offer a broker without authentication to the whole network. */
  withLoopbackPort(port: number): this {
    this.withExposedPorts({ container: port, host: port });
    this.hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: HOST, HostPort: String(port) }] };
    return this;
  }
}

/** Readiness is checked by the caller, in the same way as on the JVM. */
class NoWait extends StartupCheckStrategy {
  override async checkStartupState(): Promise<StartupStatus> {
    return "SUCCESS";
  }
}
