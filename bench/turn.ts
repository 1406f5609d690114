import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { uniqueName } from "../test/support/admin.ts";
import { cached } from "./cache.ts";
import type { Entrant } from "./clients.ts";
import type { Lap } from "./results.ts";
import { commandOf } from "./runtimes.ts";
import { valuesFile } from "./values.ts";

const MAIN = fileURLToPath(new URL("lap/main.mjs", import.meta.url));
/** What a turn may take beyond its timed stretch. */
const GRACE_MS = 60_000;

export interface Job {
  /** A file in lap/. */
  task: "consume" | "produce" | "awaited" | "latency" | "keys" | "share" | "soak";
  server: string;
  topic: string;
  valueBytes: number;
  /** The turn ends after this long, or after `limit` records. */
  seconds: number;
  limit?: number;
  perSecond?: number;
  /** How many loops of awaited sends run at once. */
  loops?: number;
  keyed?: { partitions: number; concurrency: number; handlerMs: number; warmUpSeconds: number };
  /** A share group, which has to be configured before the turn. */
  share?: { group: string; maxPollRecords: number };
  ca?: string;
  asStrings?: boolean;
  /** Sends without lingering. */
  isUrgent?: boolean;
  /** What to name a CPU profile for, if one is wanted. */
  profile?: string;
}

/** One turn of one client, alone in a new process and a new group. Throws if it did not see the right records. */
export async function takeTurn(entrant: Entrant, job: Job): Promise<Lap> {
  const [program, ...args] = await commandFor(entrant, job);
  const timeout = Math.ceil(job.seconds * 1000) + GRACE_MS;
  const { stdout } = await promisify(execFile)(program, args, { timeout }).catch((error) => {
    throw new Error(error.killed ? `It had not ended after ${timeout / 1000} s.` : error.stderr || error.message);
  });
  const { bytes, offsets, ...lap } = JSON.parse(stdout.slice(stdout.lastIndexOf("\n") + 1));
  if (["consume", "share", "soak"].includes(job.task)) {
    if (offsets !== lap.records) throw new Error(`It gave ${lap.records} records for ${offsets} offsets.`);
    if (bytes !== lap.records * job.valueBytes) throw new Error(`Its ${lap.records} values held ${bytes} bytes.`);
  }
  return lap;
}

async function commandFor(
  { name, kind, build, module, style, runtime = "node24" }: Entrant,
  job: Job,
): Promise<string[]> {
  const { task, server, topic, seconds, limit = Number.MAX_SAFE_INTEGER } = job;
  const [group, file] = [job.share?.group ?? uniqueName("bench"), valuesFile(job.valueBytes)];
  const numbers = [seconds, limit, ...(job.share ? [job.share.maxPollRecords] : [])].map(String);
  if (build) return [...(await build()), task, server, topic, group, file, ...numbers];
  const flags = [];
  if (job.profile && runtime.startsWith("node")) {
    const profile = `${job.profile}-${name}-${runtime}.cpuprofile`;
    flags.push("--cpu-prof", `--cpu-prof-dir=${cached("profiles")}`, `--cpu-prof-name=${profile}`);
  }
  const argument = JSON.stringify({ ...job, limit, group, valuesFile: file, kind, module, style });
  return [...commandOf(runtime), ...flags, MAIN, argument];
}
