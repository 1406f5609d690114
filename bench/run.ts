// `npm run bench`. Markdown goes to standard output, and progress to standard error.
import { availableParallelism, cpus, loadavg, type } from "node:os";
import { fileURLToPath } from "node:url";
import { install } from "../scripts/install.mjs";
import { startCluster } from "../test/cluster/index.ts";
import { Admin } from "../test/support/admin.ts";
import { timeAssignors } from "./assignors.ts";
import { timeCommands } from "./commands.ts";
import { raceConsumers } from "./consuming.ts";
import { measureFootprint } from "./footprint.ts";
import { findNode } from "./node.ts";
import { readOptions } from "./options.ts";
import { raceProducers } from "./producing.ts";

const { parts, workloads, consumers, producers, rounds, nodeFlags } = readOptions();

const machine = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${type()} ${process.arch}`;
console.log(`${machine}; load average ${loadavg()[0].toFixed(1)} at the start.\n`);

if (parts.some((part) => part !== "assignors")) {
  install(fileURLToPath(new URL(".", import.meta.url)), "the peers and Node 24");
  const node = findNode();
  console.error("Starting Kafka");
  const cluster = await startCluster();
  const admin = new Admin(cluster.bootstrapServers);
  try {
    console.log(`Kafka ${cluster.version}, clients on ${node.description}; rounds: ${rounds}.\n`);
    const options = { cluster, node: [node.path, ...nodeFlags], rounds };
    if (parts.includes("consume")) {
      for (const workload of workloads) await raceConsumers(workload, admin, { ...options, clients: consumers });
    }
    if (parts.includes("produce")) await raceProducers(admin, { ...options, clients: producers });
    if (parts.includes("commands")) await timeCommands(cluster, admin, node.path, rounds);
    if (parts.includes("footprint")) await measureFootprint(cluster, admin, node.path);
  } finally {
    admin.close();
    await cluster.stop();
  }
}

if (parts.includes("assignors")) {
  console.log(`Assignors on Node ${process.versions.node}, one run each.\n`);
  timeAssignors();
}
