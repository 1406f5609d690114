import { fixed, printTable } from "./report.ts";
import {
  cpuMicrosOf,
  growthOf,
  p99Of,
  peakOf,
  type Race,
  type Results,
  type Row,
  rateOf,
  roundTripsOf,
  storedBytesOf,
} from "./results.ts";
import { RUNTIMES, type Runtime } from "./runtimes.ts";
import { AWAITED, COLD_STARTS, KAFKAJS_API, KEYED, SHARED, WORKLOADS, WRITES } from "./workloads.ts";

interface Target {
  title: string;
  race: string;
  /** Our row in that race. */
  client: string;
  ratio(ours: Row, rows: Row[]): number;
  atLeast?: number;
  atMost?: number;
}

const peers = (rows: Row[]) => rows.filter(({ kind }) => kind !== "ours");
const javascript = (rows: Row[]) => rows.filter(({ kind }) => kind === "javascript");
const fastestPeer = (rows: Row[]) =>
  peers(rows)
    .toSorted((a, b) => rateOf(b) - rateOf(a))
    .slice(0, 1);

/** NaN if a rival failed, since it might have been the best. */
function against(figure: (row: Row) => number, best: typeof Math.max, rivals: typeof peers): Target["ratio"] {
  return (ours, rows) => (rivals(rows).length ? figure(ours) / best(...rivals(rows).map(figure)) : Number.NaN);
}

const STYLES = { poll: "`poll`", iterate: "`for await`", run: "`run`", send: "`send`" };
const describe = (race: string, client: string) =>
  `${STYLES[client]}, ${(WORKLOADS[race] ?? WRITES[race] ?? AWAITED[race] ?? SHARED[race]).title}`;

function speed(race: string, client: string, atLeast: number, rivals: typeof peers, rival: string): Target {
  const title = `${describe(race, client)}: rate against ${rival}`;
  return { title, race, client, atLeast, ratio: against(rateOf, Math.max, rivals) };
}

function memory(race: string, client: string): Target {
  const title = `${describe(race, client)}: peak memory against the leanest JavaScript peer`;
  return { title, race, client, atMost: 0.5, ratio: against(peakOf, Math.min, javascript) };
}

function size(race: string): Target {
  const title = `${describe(race, "send")}: bytes per record against ${FASTEST}`;
  return { title, race, client: "send", atMost: 1.05, ratio: against(storedBytesOf, Math.min, fastestPeer) };
}

const FASTEST = "the fastest peer";
const FASTEST_JAVASCRIPT = "the fastest JavaScript peer";

const TARGETS: Target[] = [
  ...["100B", "snappy", "lz4", "zstd", "gzip"].map((race) => speed(race, "poll", 1.25, peers, FASTEST)),
  ...["1KiB", "headers"].map((race) => speed(race, "poll", 1, peers, FASTEST)),
  ...["iterate", "run"].map((client) => speed("100B", client, 1, peers, FASTEST)),
  speed("far", "poll", 2, peers, FASTEST),
  ...["strings", "single", "tls"].map((race) => speed(race, "poll", 1.5, javascript, FASTEST_JAVASCRIPT)),
  speed("json", "run", 1, javascript, FASTEST_JAVASCRIPT),
  ...Object.entries(WRITES).map(([race, { codec }]) => speed(race, "send", codec === "gzip" ? 0.7 : 1, peers, FASTEST)),
  ...Object.keys(WRITES).map(size),
  ...Object.keys(AWAITED).map((race) => speed(race, "send", 1, javascript, FASTEST_JAVASCRIPT)),
  ...Object.keys(SHARED).map((race) => speed(race, "poll", 1, peers, "Java")),
  ...["iterate", "run"].map((client) => speed("share", client, 1, peers, "Java")),
  ...Object.entries(WORKLOADS).map(([race, { clients }]) => memory(race, clients[0])),
  ...["iterate", "run"].map((client) => memory("100B", client)),
  ...Object.keys(WRITES).map((race) => memory(race, "send")),
  ...Object.entries(COLD_STARTS).map(([race, { title, client }]) => ({
    title: `A cold start, ${title}: round trips against the peer with the fewest`,
    race,
    client,
    // Fewer, by one in a hundred.
    atMost: 0.99,
    ratio: against(roundTripsOf, Math.min, peers),
  })),
  ...Object.entries(KAFKAJS_API).flatMap(([race, { title, task, atLeast }]): Target[] => {
    const both = { race, client: "kafkajs-api" };
    const rate = { ...both, title: `${title}: rate against kafkajs`, atLeast, ratio: against(rateOf, Math.max, peers) };
    const ratio = against(peakOf, Math.min, peers);
    // One record at a time takes little more than the runtime itself.
    return task === "awaited"
      ? [rate]
      : [rate, { ...both, title: `${title}: peak memory against kafkajs`, atMost: 0.6, ratio }];
  }),
  {
    title: "p99 latency against the best JavaScript peer",
    race: "latency",
    client: "run",
    atMost: 1,
    ratio: against(p99Of, Math.min, javascript),
  },
  {
    title: `\`run\` in key order, ${KEYED.title}: rate against the ideal`,
    race: "keys",
    client: "run",
    atLeast: 0.9,
    ratio: (ours) => rateOf(ours) / KEYED.idealPerSecond,
  },
  {
    title: "CPU per record with 1,000 partitions against 100",
    race: "partitions",
    client: "1000",
    atMost: 1.5,
    ratio: against(cpuMicrosOf, Math.min, (rows) => rows.filter(({ name }) => name === "100")),
  },
  {
    title: "Memory in a soak's last quarter against its second",
    race: "soak",
    client: "run",
    atMost: 1.05,
    ratio: growthOf,
  },
];

/** Each target whose race has been run, with a verdict for each runtime that took part. */
export function judge(results: Results) {
  return TARGETS.filter(({ race }) => race in results).map((target) => {
    const { title, atLeast, atMost } = target;
    const verdicts = new Map(verdictsOf(target, results[target.race]));
    return { title, bound: atLeast ? `at least ${atLeast}` : `at most ${atMost}`, verdicts };
  });
}

function verdictsOf({ client, ratio, atLeast = 0, atMost = Infinity }: Target, { rows }: Race) {
  return rows
    .filter(({ name }) => name === client)
    .map((ours) => {
      const found = ratio(
        ours,
        rows.filter(({ runtime }) => !runtime || runtime === ours.runtime),
      );
      return [ours.runtime, { ratio: found, isMet: found >= atLeast && found <= atMost }] as const;
    });
}

/** The targets are set for Node 24, so only a miss there makes the benchmark fail. */
export function printTargets(results: Results): void {
  const targets = judge(results);
  const runtimes = (Object.keys(RUNTIMES) as Runtime[]).filter((each) =>
    targets.some(({ verdicts }) => verdicts.has(each)),
  );
  const cell = (verdict) => (verdict ? `${verdict.isMet ? "met" : "**MISSED**"}, ${fixed(verdict.ratio)}` : "");
  printTable(
    ["Ratio", "Target", ...runtimes.map((each) => RUNTIMES[each])],
    targets.map(({ title, bound, verdicts }) => [title, bound, ...runtimes.map((each) => cell(verdicts.get(each)))]),
  );
  if (targets.some(({ verdicts }) => verdicts.get("node24")?.isMet === false)) process.exitCode = 1;
}
