import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Cluster } from "../test/cluster/index.ts";
import type { Client } from "./clients.ts";
import { median, printTable, whole } from "./report.ts";

const LAP = fileURLToPath(new URL("lap.mjs", import.meta.url));
const SECONDS = 5;

export interface RaceOptions {
  cluster: Cluster;
  /** The program and its flags. */
  node: string[];
  clients: Client[];
  rounds: number;
}

export interface Lap {
  records: number;
  seconds: number;
  /** By a producer, with those before the clock started. */
  written?: number;
  peakBytes: number;
}

export interface Standing {
  /** The median rate, as a multiple of the fastest peer's. */
  lead: number;
  megabytes: number;
}

/** One turn of one client, alone in a new process. */
export async function runLap(client: Client, job: object, options: RaceOptions): Promise<Lap> {
  const argument = JSON.stringify({ ...job, ...client, server: options.cluster.bootstrapServers, seconds: SECONDS });
  const [node, ...flags] = options.node;
  const { stdout } = await promisify(execFile)(node, [...flags, LAP, argument], { timeout: 60_000 });
  const { error, ...lap } = JSON.parse(stdout.slice(stdout.lastIndexOf("\n")));
  if (error) throw new Error(`${client.title} is out of the race: ${error}.`);
  return lap;
}

/** Gives the clients their turns, round after round, and prints how they did. */
export async function race(
  title: string,
  clients: Client[],
  rounds: number,
  turn: (client: Client) => Promise<Lap>,
): Promise<Map<Client, Standing>> {
  const laps = new Map<Client, Lap[]>(clients.map((client) => [client, []]));
  for (let round = 1; round <= rounds; round++) {
    // So that nobody is always the one to meet a cold broker.
    for (const client of round % 2 ? clients : clients.toReversed()) {
      const lap = await turn(client);
      console.error(`Round ${round}: ${client.title}: ${whole(rateOf(lap))} a second for ${lap.seconds.toFixed(1)} s`);
      laps.get(client).push(lap);
    }
  }

  const results = [...laps].map(([client, each]) => {
    const rates = each.map((lap) => rateOf(lap) / 1000);
    const range = `${whole(Math.min(...rates))}-${whole(Math.max(...rates))}`;
    return { client, rate: median(rates), range, megabytes: Math.max(...each.map((lap) => lap.peakBytes)) / 1e6 };
  });
  const fastestPeer = Math.max(0, ...results.filter(({ client }) => client.isPeer).map(({ rate }) => rate));
  printTable(
    [title, "Thousand records/s", "Range", "Against the fastest peer", "Peak RSS, MB"],
    results.map(({ client, rate, range, megabytes }) => [
      client.title,
      whole(rate),
      range,
      fastestPeer ? `${(rate / fastestPeer).toFixed(2)}x` : "",
      whole(megabytes),
    ]),
  );
  return new Map(results.map(({ client, rate, megabytes }) => [client, { lead: rate / fastestPeer, megabytes }]));
}

/** A target holds only against all the peers. */
export function standingOf(ours: Client, all: Record<string, Client>, standings: Map<Client, Standing>) {
  return Object.values(all).every((client) => !client.isPeer || standings.has(client))
    ? standings.get(ours)
    : undefined;
}

function rateOf({ records, seconds }: Lap): number {
  return records / seconds;
}
