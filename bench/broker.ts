import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { AdminClient } from "../src/index.ts";
import { pem } from "../test/security/credentials.ts";
import { Admin } from "../test/support/admin.ts";
import { type ClusterInfo, startCluster } from "../tools/kafka/index.ts";
import { freePort } from "../tools/kafka/ports.ts";
import { cached } from "./cache.ts";
import type { Route } from "./relay.ts";

export interface Broker {
  cluster: ClusterInfo;
  admin: Admin;
  logDirectory: string;
  listeners: Listeners;
  close(): Promise<void>;
}

/** Beside the plain one. Those of a `Route` work only while a relay is open for them. */
interface Listeners {
  tls: { port: number };
  far: Route;
  farSaslSsl: Route;
}

export const CA_FILE = fileURLToPath(new URL("../fixtures/tls/ca.pem", import.meta.url));
/** For SASL/PLAIN. It is the password too. */
export const USER = "bench";

const KEPT = cached("broker.json");

export async function startBroker(): Promise<Broker> {
  console.error("Starting Kafka");
  const route = async () => ({ port: await freePort(), advertisedPort: await freePort() });
  const listeners = { tls: { port: await freePort() }, far: await route(), farSaslSsl: await route() };
  const oneLine = (file: string) => pem(file).replaceAll("\n", " ");
  const cluster = await startCluster({
    listeners: {
      SSL: { protocol: "SSL", ...listeners.tls },
      FAR: { protocol: "PLAINTEXT", ...listeners.far },
      SASL_SSL: { protocol: "SASL_SSL", ...listeners.farSaslSsl },
    },
    properties: {
      "sasl.enabled.mechanisms": "PLAIN",
      "listener.name.sasl_ssl.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_${USER}="${USER}";`,
      "ssl.keystore.type": "PEM",
      "ssl.keystore.key": oneLine("broker.key"),
      "ssl.keystore.certificate.chain": oneLine("broker.pem"),
      // What a producer wrote is then gone before the system writes it to disk, in another client's turn.
      "log.segment.delete.delay.ms": 100,
      "log.initial.task.delay.ms": 100,
      // For the soak.
      "log.retention.check.interval.ms": 30_000,
      // A broker that shares two cores with its clients can be late with a heartbeat, and must not be fenced for it.
      "broker.session.timeout.ms": 60_000,
    },
  });
  return connect(cluster.info, listeners, cluster.stop);
}

/** Offers the broker to other runs, until this process is told to end. */
export async function keepBroker({ cluster, listeners }: Broker): Promise<void> {
  writeFileSync(KEPT, JSON.stringify({ pid: process.pid, cluster, listeners }));
  console.error(
    `Kafka is at ${cluster.bootstrapServers} for runs with --reuse. Ctrl-C or \`kill ${process.pid}\` ends it.`,
  );
  await new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  rmSync(KEPT, { force: true });
}

export function reuseBroker(): Promise<Broker> {
  const kept = existsSync(KEPT) && JSON.parse(readFileSync(KEPT, "utf8"));
  if (!kept || !isRunning(kept.pid)) throw new Error("--reuse found no broker. Start one with --keep.");
  return connect(kept.cluster, kept.listeners, async () => {});
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function connect(cluster: ClusterInfo, listeners: Listeners, stop: () => Promise<void>): Promise<Broker> {
  const admin = new Admin(cluster.bootstrapServers);
  // The first group of a cluster has to wait for __consumer_offsets, which not every client does gracefully.
  await admin.coordinatorOf("bench");
  async function close() {
    admin.close();
    await stop();
  }
  return { cluster, admin, logDirectory: await findLogDirectory(cluster), listeners, close };
}

/** A broker with a listener for TLS is never in a container, so its files are within reach. */
async function findLogDirectory({ bootstrapServers, brokers }: ClusterInfo): Promise<string> {
  const admin = new AdminClient({ "bootstrap.servers": bootstrapServers });
  try {
    const [{ configs }] = await admin.describeConfigs([{ type: "broker", name: `${brokers[0].id}` }]);
    return configs["log.dirs"].value;
  } finally {
    await admin.close();
  }
}
