// `npm run bench`. Markdown goes to standard output, and progress to standard error.
import { availableParallelism, cpus, loadavg, type } from "node:os";
import { fileURLToPath } from "node:url";
import { install } from "../scripts/install.mjs";
import { startCluster } from "../test/cluster/index.ts";
import { timeAssignors } from "./assignors.ts";
import { findNode } from "./node.ts";
import { readOptions } from "./options.ts";
import { race } from "./race.ts";

const { parts, workloads, clients, rounds, nodeFlags } = readOptions();

const machine = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${type()} ${process.arch}`;
console.log(`${machine}; load average ${loadavg()[0].toFixed(1)} at the start.\n`);

if (parts.includes("race")) {
  install(fileURLToPath(new URL(".", import.meta.url)), "the peers and Node 24");
  const node = findNode();
  console.error("Starting Kafka");
  const cluster = await startCluster();
  try {
    console.log(`Kafka ${cluster.version}, clients on ${node.description}; rounds: ${rounds}.\n`);
    for (const workload of workloads)
      await race(workload, { cluster, node: [node.path, ...nodeFlags], clients, rounds });
  } finally {
    await cluster.stop();
  }
}

if (parts.includes("assignors")) {
  console.log(`Assignors on Node ${process.versions.node}, one run each.\n`);
  timeAssignors();
}
