import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { Backend } from "./backend.ts";
import { Janitor } from "./janitor.ts";
import { kafkaClasspath } from "./jars.ts";
import { JavaProcess } from "./java-process.ts";
import { LATEST, type Plan } from "./plan.ts";
import { brokerProperties, CLUSTER_ID, controllerProperties, zookeeperProperties } from "./properties.ts";

/** Four JVMs that are restarted often gain nothing from the optimising compiler, and it takes the cores. */
const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

/** Kafka's own jars on the local JVM, a process for each node. */
export async function jvmBackend(plan: Plan): Promise<Backend> {
  const { classes, properties: systemProperties = {} } = plan.jvm;
  const classpath = [await kafkaClasspath(plan.version), classes].filter(Boolean).join(delimiter);
  // The newest tools talk to every broker from 2.1 on, so tests need only one spelling of their flags.
  const toolClasspath = await kafkaClasspath(LATEST);
  const root = await mkdtemp(join(tmpdir(), "kafka-wire-cluster-"));
  const janitor = new Janitor(root);
  const nodes = new Map<number, JavaProcess>();
  const { quorum, spareController } = plan;
  const flags = [
    ...(plan.brokers.length > 1 ? QUICK_START : []),
    ...Object.entries(systemProperties).map(([key, value]) => `-D${key}=${value}`),
  ];

  async function launchNode(id: number, mainClass: string, properties: (dataDir: string) => string): Promise<void> {
    const directory = join(root, `node-${id}`);
    const file = join(directory, "node.properties");
    await mkdir(directory);
    await writeFile(file, properties(join(directory, "data")));
    const java = (...args: string[]) => new JavaProcess(janitor, directory, classpath, [...flags, ...args]);
    const voters = !spareController ? [] : [id === quorum.id ? "--standalone" : "--no-initial-controllers"];
    if (quorum.kind !== "zookeeper")
      await java(
        "kafka.tools.StorageTool",
        "format",
        "-t",
        CLUSTER_ID,
        "-c",
        file,
        ...voters,
        ...plan.formatFlags,
      ).run();
    const node = java(mainClass, file);
    nodes.set(id, node);
    await node.start();
  }

  async function launchQuorum(): Promise<void> {
    if (quorum.kind === "controller") {
      await launchNode(quorum.id, "kafka.Kafka", (data) => controllerProperties(plan, quorum, data));
    } else if (quorum.kind === "zookeeper") {
      await launchNode(quorum.id, "org.apache.zookeeper.server.ZooKeeperServerMain", (data) =>
        zookeeperProperties(plan, data),
      );
    }
  }

  const launches = plan.brokers.map((broker) =>
    launchNode(broker.id, "kafka.Kafka", (data) => brokerProperties(plan, broker, data)),
  );
  if (spareController)
    launches.push(
      launchNode(spareController.id, "kafka.Kafka", (data) => controllerProperties(plan, spareController, data)),
    );
  // All must settle first, or a late one would write into the directory after it was deleted.
  const failure = (await Promise.allSettled([launchQuorum(), ...launches])).find((each) => each.status === "rejected");
  if (failure) {
    await janitor.sweep();
    throw failure.reason;
  }

  return {
    node(id) {
      const node = nodes.get(id);
      if (!node) throw new Error(`The cluster has no node ${id}.`);
      return node;
    },
    toolHome: () => ({ classpath: toolClasspath }),
    destroy: () => janitor.sweep(),
  };
}
