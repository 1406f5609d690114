import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Cluster } from "../test/cluster/index.ts";
import { Admin, uniqueName } from "../test/support/admin.ts";
import { CLIENTS, type Client } from "./clients.ts";
import { median, printTable, printTarget, whole } from "./report.ts";
import { fill, WORKLOADS, type Workload } from "./workloads.ts";

const LAP = fileURLToPath(new URL("lap.mjs", import.meta.url));
const SECONDS = 5;

export interface RaceOptions {
  cluster: Cluster;
  /** The program and its flags. */
  node: string[];
  clients: Client[];
  rounds: number;
}

interface Lap {
  rate: number;
  seconds: number;
  peakBytes: number;
}

/** Fills a topic, has the clients read it in turn, and prints how they did. */
export async function race(workload: Workload, options: RaceOptions): Promise<void> {
  const clients = options.clients.filter(({ lacks }) => !lacks?.includes(workload.codec));
  const laps = new Map<Client, Lap[]>(clients.map((client) => [client, []]));
  const admin = new Admin(options.cluster.bootstrapServers);
  try {
    console.error(`Writing ${whole(workload.records)} records of ${workload.title}`);
    const topic = await admin.createTopic({ partitions: 6 });
    await fill(options.cluster, topic, workload);
    // The first group of a cluster has to wait for __consumer_offsets, which not every client does gracefully.
    await admin.coordinatorOf(topic);
    for (let round = 1; round <= options.rounds; round++) {
      for (const client of clients) {
        const lap = await runLap(client, workload, topic, options);
        console.error(`Round ${round}: ${client.title}: ${whole(lap.rate)} a second for ${lap.seconds.toFixed(1)} s`);
        laps.get(client).push(lap);
      }
      // So that nobody is always the one to meet a cold broker.
      clients.reverse();
    }
    await admin.deleteTopic(topic);
  } finally {
    admin.close();
  }
  report(workload, laps);
}

async function runLap(client: Client, workload: Workload, topic: string, options: RaceOptions): Promise<Lap> {
  const server = options.cluster.bootstrapServers;
  const job = { ...workload, ...client, server, topic, group: uniqueName("bench"), seconds: SECONDS };
  const [node, ...flags] = options.node;
  const { stdout } = await promisify(execFile)(node, [...flags, LAP, JSON.stringify(job)], { timeout: 60_000 });
  const { error, ...lap } = JSON.parse(stdout.slice(stdout.lastIndexOf("\n")));
  if (error) throw new Error(`${client.title} is out of the race: ${error}.`);
  return lap;
}

function report(workload: Workload, laps: Map<Client, Lap[]>): void {
  const results = [...laps].map(([client, each]) => {
    const rates = each.map(({ rate }) => rate / 1000);
    const range = `${whole(Math.min(...rates))}-${whole(Math.max(...rates))}`;
    return { client, rate: median(rates), range, megabytes: Math.max(...each.map((lap) => lap.peakBytes)) / 1e6 };
  });
  const fastestPeer = Math.max(0, ...results.filter(({ client }) => client.isPeer).map(({ rate }) => rate));
  const lead = (rate: number) => (fastestPeer ? `${(rate / fastestPeer).toFixed(2)}x` : "");
  printTable(
    [workload.title, "Thousand records/s", "Range", "Against the fastest peer", "Peak RSS, MB"],
    results.map(({ client, rate, range, megabytes }) => [
      client.title,
      whole(rate),
      range,
      lead(rate),
      whole(megabytes),
    ]),
  );

  const poll = results.find(({ client }) => client === CLIENTS.poll);
  const everyPeerRan = Object.values(CLIENTS).every((client) => !client.isPeer || laps.has(client));
  if (workload !== WORKLOADS["100B"] || !poll || !everyPeerRan) return;
  printTarget(
    "`poll` at twice the fastest peer, in under 200 MB",
    `${lead(poll.rate)} in ${whole(poll.megabytes)} MB`,
    poll.rate >= 2 * fastestPeer && poll.megabytes < 200,
  );
}
