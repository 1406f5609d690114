import { KafkaConsumer } from "../../src/index.ts";
import type { Broker } from "../broker.ts";
import { AWAITING_PRODUCERS, type Entrant, enter, PRODUCERS } from "../clients.ts";
import type { Options } from "../options.ts";
import { printRates, race, warmUp } from "../race.ts";
import { countRecords, PARTITIONS, partitionsOf, sizeOfLog, withTopic } from "../topics.ts";
import { type Job, takeTurn } from "../turn.ts";
import { recordBytes, type Shape, sampleValues } from "../values.ts";
import { AWAITED, WRITES } from "../workloads.ts";

const VALUE_BYTES = 100;
const SAMPLE_SIZE = 10_000;
/** One loop measures the broker's time for a request, which falls until its JVM has seen tens of thousands. */
const ONE_LOOP_WARM_UP_SECONDS = 20;

/** Sends in bulk. */
export async function* raceProducers(broker: Broker, options: Options) {
  for (const name of options.workloads.filter((each) => each in WRITES)) {
    const { title, ...work } = WRITES[name];
    const entrants = enter(PRODUCERS, Object.keys(PRODUCERS), options)
      .filter(({ lacks }) => !lacks?.includes(work.codec))
      // It has no target, so one workload and one runtime will do.
      .filter((each) => each.name !== "send-each" || (name === "produce" && each.runtime === options.runtimes[0]));
    yield* raceWriting(broker, options, entrants, { name, title: `Producing ${title}` }, { task: "produce", ...work });
  }
}

/** Sends one record at a time, and awaits it. */
export async function* raceAwaitedSends(broker: Broker, options: Options) {
  const entrants = enter(AWAITING_PRODUCERS, Object.keys(AWAITING_PRODUCERS), options);
  for (const [name, { title, loops }] of Object.entries(AWAITED)) {
    yield* raceWriting(
      broker,
      options,
      entrants,
      { name, title: `Producing 100 B, ${title}` },
      { task: "awaited", loops },
    );
  }
}

/** Has each producer write to a new topic, and checks what the broker then holds. */
export async function* raceWriting(
  broker: Broker,
  { seconds, profile, rounds }: Options,
  entrants: Entrant[],
  { name, title }: { name: string; title: string },
  work: Pick<Job, "task" | "loops" | "codec"> & Partial<Shape>,
) {
  if (entrants.length === 0) return;
  const server = broker.cluster.bootstrapServers;
  const job = { valueBytes: VALUE_BYTES, ...work, server, seconds, profile: profile && name };
  const turn = (entrant: Entrant, lasts = seconds) =>
    withTopic(broker, { partitions: PARTITIONS }, async (topic) => {
      const lap = await takeTurn(entrant, { ...job, topic, seconds: lasts });
      const stored = await countRecords(broker, topic, PARTITIONS);
      if (stored !== lap.written) throw new Error(`${lap.written} records were acknowledged, and ${stored} stored.`);
      await checkRecords(broker, topic, job, Math.min(stored, SAMPLE_SIZE));
      return { ...lap, storedBytes: sizeOfLog(broker, topic) };
    });
  await warmUp(() => turn(entrants[0], work.loops === 1 ? ONE_LOOP_WARM_UP_SECONDS : seconds));
  const rows = await race(entrants, rounds, turn);
  printRates(title, rows);
  yield { name, title, rows };
}

async function checkRecords({ cluster }: Broker, topic: string, shape: Shape, count: number): Promise<void> {
  const values = new Set(sampleValues(shape));
  const consumer = new KafkaConsumer({ "bootstrap.servers": cluster.bootstrapServers, "value.deserializer": "string" });
  try {
    // The last records, since a client that uses its memory again goes wrong late.
    const ends = await consumer.endOffsets(partitionsOf(topic, PARTITIONS));
    consumer.assign(ends);
    for (const end of ends) consumer.seek(end, Math.max(0, Number(end.offset) - count));
    let checked = 0;
    for await (const { key, value, headers } of consumer) {
      if (!values.has(value)) throw new Error(`It wrote a value that it was not given: ${value}`);
      const parts = [value, key ?? "", ...headers.flatMap(Object.values)];
      const bytes = parts.reduce((sum, { length }) => sum + length, 0);
      if (bytes !== recordBytes(shape)) throw new Error(`It wrote a record of ${bytes} bytes.`);
      if (++checked === count) return;
    }
  } finally {
    await consumer.close();
  }
}
