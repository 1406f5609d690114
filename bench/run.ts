// `npm run bench`. Markdown goes to standard output, and progress to standard error.
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, type } from "node:os";
import { fileURLToPath } from "node:url";
import { install } from "../scripts/install.mjs";
import { type Broker, keepBroker, reuseBroker, startBroker } from "./broker.ts";
import { drawChart } from "./chart.ts";
import { CONSUMERS } from "./clients.ts";
import { readOptions } from "./options.ts";
import { timeAssignors } from "./parts/assignors.ts";
import { raceColdStarts } from "./parts/cold-start.ts";
import { timeCommands } from "./parts/commands.ts";
import { raceConsumers } from "./parts/consuming.ts";
import { timeDecoding } from "./parts/decoding.ts";
import { measureFootprint } from "./parts/footprint.ts";
import { timeInMemoryKafka } from "./parts/in-memory.ts";
import { raceKafkajsApi } from "./parts/kafkajs.ts";
import { raceKeyOrder } from "./parts/keys.ts";
import { raceLatency } from "./parts/latency.ts";
import { racePartitions } from "./parts/partitions.ts";
import { raceAwaitedSends, raceProducers } from "./parts/producing.ts";
import { raceShareConsumers } from "./parts/share.ts";
import { soak } from "./parts/soak.ts";
import type { Part } from "./race.ts";
import { loadResults, saveRace } from "./results.ts";
import { commandOf, describeRuntime } from "./runtimes.ts";
import { printTargets } from "./targets.ts";

/** In the order in which they run: a thousand partitions would burden the broker for the other races. */
const RACES: Record<string, Part> = {
  consume: raceConsumers,
  produce: raceProducers,
  awaited: raceAwaitedSends,
  "cold-start": raceColdStarts,
  kafkajs: raceKafkajsApi,
  latency: raceLatency,
  keys: raceKeyOrder,
  share: raceShareConsumers,
  partitions: racePartitions,
  soak,
};
const MACHINE = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${type()} ${process.arch}`;

const options = readOptions();
const { parts } = options;

try {
  if (options.chart) chart();
  else if (options.keep) await withBroker(await startBroker(), keepBroker);
  else await measure();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}

function chart(): void {
  const results = loadResults(options.results);
  writeFileSync(new URL("../docs/performance.svg", import.meta.url), drawChart(results));
  printTargets(results);
}

async function measure(): Promise<void> {
  console.log(`${MACHINE}; load average ${loadavg()[0].toFixed(1)} at the start.\n`);
  if (parts.some((part) => part !== "assignors" && part !== "decode")) {
    install(fileURLToPath(new URL(".", import.meta.url)), "the JavaScript peers");
    // A missing compiler should show now, and not ten minutes in.
    if (["consume", "produce", "cold-start"].some((part) => parts.includes(part))) {
      for (const name of options.clients) await CONSUMERS[name]?.build?.();
    }
    await withBroker(await (options.reuse ? reuseBroker() : startBroker()), measureOn);
  }
  if (parts.includes("assignors")) {
    console.log(`Assignors on Node ${process.versions.node}, one run each.\n`);
    timeAssignors();
  }
  if (parts.includes("decode")) timeDecoding(commandOf("node24")[0]);
  if (options.isJudged && parts.some((part) => part in RACES)) printTargets(loadResults(options.results));
}

async function measureOn(broker: Broker): Promise<void> {
  const runtimes = [...new Set(["node24" as const, ...options.runtimes])].map(describeRuntime).join(", ");
  const software = `Kafka ${broker.cluster.version}; ${runtimes}; rounds: ${options.rounds}, of up to ${options.seconds} s`;
  console.log(`${software}.\n`);
  const setting = `${MACHINE}; ${software}; ${new Date().toISOString()}`;
  for (const [part, run] of Object.entries(RACES)) {
    if (!parts.includes(part)) continue;
    for await (const { name, ...race } of run(broker, options)) {
      if (options.isJudged) saveRace(options.results, name, { ...race, setting });
    }
  }
  const [node] = commandOf("node24");
  if (parts.includes("commands")) await timeCommands(broker, node, options.rounds);
  if (parts.includes("footprint")) await measureFootprint(broker, node);
  if (parts.includes("in-memory")) await timeInMemoryKafka(broker, node);
}

async function withBroker(broker: Broker, use: (broker: Broker) => Promise<void>): Promise<void> {
  try {
    await use(broker);
  } finally {
    await broker.close();
  }
}
