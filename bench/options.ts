import { parseArgs } from "node:util";
import { CLIENTS } from "./clients.ts";
import { WORKLOADS } from "./workloads.ts";

const USAGE = `Usage: npm run bench -- [flags]
  --workloads LIST  ${Object.keys(WORKLOADS)} or all (default: 100B)
  --clients LIST    ${Object.keys(CLIENTS)} or all (the default)
  --rounds N        how often each client runs (default: 3)
  --only PART       race or assignors
  --profile         write a .cpuprofile for each client's turn`;

export function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        workloads: { type: "string", default: "100B" },
        clients: { type: "string", default: "all" },
        rounds: { type: "string", default: "3" },
        only: { type: "string" },
        profile: { type: "boolean" },
        help: { type: "boolean" },
      },
    });
    if (values.help) {
      console.log(USAGE);
      process.exit();
    }
    if (!/^[1-9]\d*$/.test(values.rounds)) throw new Error("--rounds takes a whole number, 1 or more.");
    return {
      workloads: pick("--workloads", values.workloads, WORKLOADS),
      clients: pick("--clients", values.clients, CLIENTS),
      parts: pick("--only", values.only ?? "all", { race: "race", assignors: "assignors" }),
      rounds: Number(values.rounds),
      nodeFlags: values.profile ? ["--cpu-prof"] : [],
    };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

function pick<T>(flag: string, list: string, choices: Record<string, T>): T[] {
  if (list === "all") return Object.values(choices);
  return [...new Set(list.split(","))].map((name) => {
    if (!Object.hasOwn(choices, name)) throw new Error(`${flag} does not know "${name}".`);
    return choices[name];
  });
}
