import { parseArgs } from "node:util";
import { CONSUMERS, PRODUCERS } from "./clients.ts";
import { WORKLOADS } from "./workloads.ts";

const NAMES = Object.keys({ ...CONSUMERS, ...PRODUCERS });
const PARTS = ["consume", "produce", "commands", "footprint", "assignors"];

const USAGE = `Usage: npm run bench -- [flags]
  --workloads LIST  ${Object.keys(WORKLOADS)} or all (default: 100B)
  --clients LIST    ${NAMES} or all (the default)
  --rounds N        how often each client runs (default: 3)
  --only LIST       ${PARTS}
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
    const names = pick("--clients", values.clients, NAMES);
    return {
      workloads: pick("--workloads", values.workloads, Object.keys(WORKLOADS)).map((name) => WORKLOADS[name]),
      consumers: names.flatMap((name) => CONSUMERS[name] ?? []),
      producers: names.flatMap((name) => PRODUCERS[name] ?? []).sort((a, b) => Number(a.isPeer) - Number(b.isPeer)),
      parts: pick("--only", values.only ?? "all", PARTS),
      rounds: Number(values.rounds),
      nodeFlags: values.profile ? ["--cpu-prof"] : [],
    };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

function pick(flag: string, list: string, choices: string[]): string[] {
  const names = list === "all" ? choices : [...new Set(list.split(","))];
  const unknown = names.find((name) => !choices.includes(name));
  if (unknown !== undefined) throw new Error(`${flag} does not know "${unknown}".`);
  return names;
}
