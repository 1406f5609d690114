import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { uniqueName } from "../test/support/admin.ts";
import { cached } from "./cache.ts";
import type { Entrant } from "./clients.ts";
import type { Lap } from "./results.ts";
import { commandOf } from "./runtimes.ts";
import { recordBytes, recordsFile, type Shape } from "./values.ts";

const MAIN = fileURLToPath(new URL("lap/main.mjs", import.meta.url));
/** What a turn may take beyond its timed stretch. */
const GRACE_MS = 60_000;

export interface Job extends Shape {
  /** A file in lap/. */
  task: "consume" | "produce" | "awaited" | "latency" | "keys" | "share" | "soak" | "first-ack" | "first-record";
  server: string;
  topic: string;
  /** The turn ends after this long, or after `limit` records. */
  seconds: number;
  limit?: number;
  perSecond?: number;
  /** How many loops of awaited sends run at once. */
  loops?: number;
  keyed?: { partitions: number; concurrency: number; handlerMs: number; warmUpSeconds: number };
  /** A share group, which has to be configured before the turn. */
  share?: { group: string; maxPollRecords: number };
  /** For TLS. With `user`, for SASL/PLAIN over TLS. */
  caFile?: string;
  user?: string;
  /** For a producer. */
  codec?: string;
  asStrings?: boolean;
  /** Sends without lingering. */
  isUrgent?: boolean;
  /** What to name a CPU profile for, if one is wanted. */
  profile?: string;
}

/** One turn of one client, alone in a new process and a new group. Throws if it did not see the right records. */
export async function takeTurn(entrant: Entrant, job: Job): Promise<Lap> {
  const [program, ...args] = await commandFor(entrant, job);
  const env = { ...process.env, ...(entrant.build && environmentOf(job)) };
  const timeout = Math.ceil(job.seconds * 1000) + GRACE_MS;
  const { stdout } = await promisify(execFile)(program, args, { timeout, env }).catch((error) => {
    throw new Error(error.killed ? `It had not ended after ${timeout / 1000} s.` : error.stderr || error.message);
  });
  const { bytes, offsets, ...lap } = JSON.parse(stdout.slice(stdout.lastIndexOf("\n") + 1));
  if (["consume", "share", "soak"].includes(job.task)) {
    if (offsets !== lap.records) throw new Error(`It gave ${lap.records} records for ${offsets} offsets.`);
    if (bytes !== lap.records * recordBytes(job)) throw new Error(`Its ${lap.records} records held ${bytes} bytes.`);
  }
  return lap;
}

/** What the peers in other languages are told. A variable that does not apply is empty. */
function environmentOf(job: Job): Record<string, string> {
  const {
    task,
    server,
    topic,
    group,
    recordsFile,
    seconds,
    limit,
    share,
    codec = "none",
    caFile,
    user,
  } = complete(job);
  const variables = {
    task,
    server,
    topic,
    group,
    records: recordsFile,
    seconds,
    limit,
    codec,
    ca: caFile,
    user,
    poll: share?.maxPollRecords,
  };
  return Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [`LAP_${name.toUpperCase()}`, `${value ?? ""}`]),
  );
}

function complete(job: Job) {
  const group = job.share?.group ?? uniqueName("bench");
  return { ...job, limit: job.limit ?? Number.MAX_SAFE_INTEGER, group, recordsFile: recordsFile(job) };
}

async function commandFor(
  { name, kind, build, module, style, runtime = "node24" }: Entrant,
  job: Job,
): Promise<string[]> {
  if (build) return build();
  const flags = [];
  if (job.profile && runtime.startsWith("node")) {
    const profile = `${job.profile}-${name}-${runtime}.cpuprofile`;
    flags.push("--cpu-prof", `--cpu-prof-dir=${cached("profiles")}`, `--cpu-prof-name=${profile}`);
  }
  return [...commandOf(runtime), ...flags, MAIN, JSON.stringify({ ...complete(job), kind, module, style })];
}
