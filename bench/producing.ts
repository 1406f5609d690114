import { KafkaConsumer } from "../src/index.ts";
import type { Admin } from "../test/support/admin.ts";
import { type Client, PRODUCERS } from "./clients.ts";
import { type Lap, type RaceOptions, race, runLap, standingOf } from "./race.ts";
import { printTarget } from "./report.ts";
import { sampleValues } from "./values.mjs";
import { WORKLOADS } from "./workloads.ts";

const WORKLOAD = WORKLOADS["100B"];
const PARTITIONS = 6;
const SAMPLE_SIZE = 10_000;

/** Has each producer write to a new topic, and checks what the broker then holds. */
export async function raceProducers(admin: Admin, options: RaceOptions): Promise<void> {
  async function turn(client: Client): Promise<Lap> {
    const topic = await admin.createTopic({ partitions: PARTITIONS });
    const lap = await runLap(client, { ...WORKLOAD, topic }, options);
    const fault = await faultIn(options.cluster.bootstrapServers, topic, lap.written);
    if (fault) throw new Error(`${client.title} is out of the race: ${fault}.`);
    await admin.deleteTopic(topic);
    return lap;
  }
  // A new broker spends its first turns compiling, on the same cores. A consumers' race has the filling for that.
  console.error("Warming the broker up");
  for (const client of options.clients) await turn(client);
  const standings = await race(`Producing ${WORKLOAD.title}`, options.clients, options.rounds, turn);
  const ours = standingOf(PRODUCERS.send, PRODUCERS, standings);
  if (ours) printTarget("`send` at twice the fastest peer", `${ours.lead.toFixed(2)}x`, ours.lead >= 2);
}

async function faultIn(server: string, topic: string, acknowledged: number): Promise<string | undefined> {
  const consumer = new KafkaConsumer({ "bootstrap.servers": server, "value.deserializer": "string" });
  try {
    const ends = await consumer.endOffsets(
      Array.from({ length: PARTITIONS }, (_, partition) => ({ topic, partition })),
    );
    const stored = ends.reduce((sum, { offset }) => sum + Number(offset), 0);
    if (stored !== acknowledged) return `${acknowledged} records were acknowledged, and ${stored} stored`;
    const values = new Set(sampleValues(WORKLOAD.valueBytes));
    consumer.assign(ends);
    consumer.seekToBeginning();
    let checked = 0;
    for await (const { value } of consumer) {
      if (!values.has(value)) return `it wrote a value that it was not given: ${value}`;
      if (++checked === SAMPLE_SIZE) return undefined;
    }
  } finally {
    await consumer.close();
  }
}
