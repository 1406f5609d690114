import { parseArgs } from "node:util";
import { cached } from "./cache.ts";
import { AWAITING_PRODUCERS, CONSUMERS, KEYED_CONSUMERS, onBothKafkajs, PRODUCERS } from "./clients.ts";
import { RUNTIMES, type Runtime } from "./runtimes.ts";
import { WORKLOADS, WRITES } from "./workloads.ts";

const CLIENTS = Object.keys({
  ...CONSUMERS,
  ...PRODUCERS,
  ...AWAITING_PRODUCERS,
  ...KEYED_CONSUMERS,
  ...onBothKafkajs(""),
});
const RACES = ["consume", "produce", "awaited", "cold-start", "kafkajs", "latency", "keys", "share", "partitions"];
const LOADS = Object.keys({ ...WORKLOADS, ...WRITES });
const PARTS = [...RACES, "soak", "commands", "footprint", "in-memory", "assignors", "decode"];

const USAGE = `Usage: npm run bench -- [flags]
  --only LIST         ${PARTS} or all
                      (default: ${RACES}; with --workloads, consume,produce)
  --workloads LIST    ${LOADS} or all (the default)
  --clients LIST      ${CLIENTS} or all (the default)
  --runtimes LIST     for kafka-wire: ${Object.keys(RUNTIMES)} or all (default: node24)
  --rounds N          how often each client runs (default: 3)
  --seconds N         the longest turn; topics are sized to it (default: 5)
  --soak-minutes N    (default: 30)
  --profile           write a CPU profile of each turn on Node, to bench/.cache/profiles
  --keep              run nothing: start a broker, and keep it until Ctrl-C
  --reuse             run on the kept broker, whose topics are filled only once
  --results FILE      where races are saved, but not with --clients or --profile (default: bench/.cache/results.json)
  --chart             run nothing: print the saved targets, and draw docs/performance.svg`;

export type Options = ReturnType<typeof readOptions>;

export function readOptions() {
  try {
    const { values } = parseArgs({
      options: {
        only: { type: "string" },
        workloads: { type: "string" },
        clients: { type: "string", default: "all" },
        runtimes: { type: "string", default: "node24" },
        rounds: { type: "string", default: "3" },
        seconds: { type: "string", default: "5" },
        "soak-minutes": { type: "string", default: "30" },
        profile: { type: "boolean" },
        keep: { type: "boolean" },
        reuse: { type: "boolean" },
        results: { type: "string", default: cached("results.json") },
        chart: { type: "boolean" },
        help: { type: "boolean" },
      },
    });
    if (values.help) {
      console.log(USAGE);
      process.exit();
    }
    if (values.keep && values.reuse) throw new Error("--keep starts the broker that another run's --reuse finds.");
    const clients = pick("--clients", values.clients, CLIENTS);
    return {
      ...values,
      parts: pick("--only", values.only ?? (values.workloads ? "consume,produce" : RACES.join()), PARTS),
      workloads: pick("--workloads", values.workloads ?? "all", LOADS),
      clients,
      runtimes: pick("--runtimes", values.runtimes, Object.keys(RUNTIMES) as Runtime[]),
      rounds: count("--rounds", values.rounds),
      seconds: count("--seconds", values.seconds),
      soakMinutes: count("--soak-minutes", values["soak-minutes"]),
      /** A target holds only against all the peers, and with no profiler running. */
      isJudged: clients.length === CLIENTS.length && !values.profile,
    };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

function pick<Name extends string>(flag: string, list: string, choices: Name[]): Name[] {
  const names = list === "all" ? choices : ([...new Set(list.split(","))] as Name[]);
  const unknown = names.find((name) => !choices.includes(name));
  if (unknown !== undefined) throw new Error(`${flag} does not know "${unknown}".`);
  return names;
}

function count(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${flag} takes a whole number, 1 or more.`);
  return Number(text);
}
