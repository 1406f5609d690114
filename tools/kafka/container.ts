import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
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
import { START_TIMEOUT_MS } from "./ready.ts";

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
  if (await isPublishedElsewhere(started, node, broker.port)) {
    await started.stop();
    throw new Error(
      "the engine publishes ports on another host, as a remote engine does, or one outside a dev container",
    );
  }
  return {
    node: () => node,
    toolHome: () => ({ containerId: started.getId() }),
    destroy: async () => void (await started.stop()),
  };
}

/**
 * Whether the broker listens in its container while our own loopback refuses the port. The engine's address does not
 * tell: it may be a tunnel, or run in the same container as we do. A broker that never listens is reported by the caller.
 */
async function isPublishedElsewhere(started: StartedTestContainer, node: ClusterNode, port: number): Promise<boolean> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (Date.now() < deadline && (await node.isRunning())) {
    const inside = await started.exec(["bash", "-c", `: < /dev/tcp/${HOST}/${port}`]).catch(() => undefined);
    if (await accepts(port)) return false;
    if (inside?.exitCode === 0) return true;
    await delay(500);
  }
  return false;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect({ host: HOST, port, signal: AbortSignal.timeout(2000) });
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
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
