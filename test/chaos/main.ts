import { randomInt } from "node:crypto";
import { inspect, parseArgs } from "node:util";
import { GROUPS } from "./members.ts";
import { PLANTS } from "./plants.mjs";
import { type ChaosOptions, MODES, runChaos, startChaosCluster } from "./run.ts";

const USAGE = `Usage: npm run chaos -- [--mode ${Object.keys(MODES).join("|")}] [--faults N] [--seed N]
         [--group ${Object.keys(GROUPS).join("|")}] [--transaction-version 0|1|2] [--history FILE]
         [--plant ${[...new Set(Object.values(PLANTS).flat())].join("|")}]`;

function refuse(reason: string): never {
  console.error(`${reason}\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  const flags = ["mode", "group", "faults", "seed", "transaction-version", "history", "plant"];
  const { values } = parseArgs({ options: Object.fromEntries(flags.map((flag) => [flag, { type: "string" }])) });
  const { mode = "cooperative", faults = "25", seed = String(randomInt(1e6)), history, plant } = values;
  const { group = "plain", "transaction-version": version = "2" } = values;
  if (!/^[012]$/.test(version)) throw new Error("--transaction-version takes 0, 1 or 2.");
  if (!Object.hasOwn(MODES, mode)) throw new Error(`There is no mode "${mode}".`);
  if (!Object.hasOwn(GROUPS, group)) throw new Error(`There is no group "${group}".`);
  if (plant !== undefined && !PLANTS[group].includes(plant))
    throw new Error(`With --group ${group}, --plant takes ${PLANTS[group].join(", ")}.`);
  if (!/^\d+$/.test(faults) || !/^\d+$/.test(seed)) throw new Error("--faults and --seed take whole numbers.");
  return {
    mode,
    group,
    faults: Number(faults),
    seed: Number(seed),
    plant,
    historyPath: history,
    transactionVersion: Number(version),
  };
}

let options: ChaosOptions & { transactionVersion: 0 | 1 | 2 };
try {
  options = readOptions();
} catch (error) {
  refuse(error.message);
}

const { mode, group, faults, seed, transactionVersion } = options;
console.log(
  `Running --mode ${mode} --group ${group} --faults ${faults} --seed ${seed} --transaction-version ${transactionVersion}`,
);
const cluster = await startChaosCluster(transactionVersion);
const { violations, figures } = await runChaos(cluster, options).finally(cluster.stop);

console.log(inspect(figures, { breakLength: 120, compact: 2 }));
for (const [rule, breaches] of Object.entries(violations)) {
  console.log(`${rule}: ${breaches.length === 0 ? "kept" : `BROKEN ${breaches.length} times`}`);
  for (const breach of breaches.slice(0, 5)) console.log(`  ${breach}`);
  if (breaches.length > 0) process.exitCode = 1;
}
