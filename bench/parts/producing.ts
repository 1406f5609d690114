import { KafkaConsumer } from "../../src/index.ts";
import type { Broker } from "../broker.ts";
import { type Entrant, enter, PRODUCERS } from "../clients.ts";
import type { Options } from "../options.ts";
import { printRates, race, warmUp } from "../race.ts";
import { countRecords, PARTITIONS, partitionsOf, withTopic } from "../topics.ts";
import { takeTurn } from "../turn.ts";
import { sampleValues } from "../values.ts";

const TITLE = "Producing 100 B";
const VALUE_BYTES = 100;
const SAMPLE_SIZE = 10_000;

/** Has each producer write to a new topic, and checks what the broker then holds. */
export async function* raceProducers(broker: Broker, options: Options) {
  const entrants = enter(PRODUCERS, Object.keys(PRODUCERS), options).filter(
    // It has no target, so one runtime will do.
    ({ name, runtime }) => name !== "send-each" || runtime === options.runtimes[0],
  );
  if (entrants.length === 0) return;
  const { seconds, profile } = options;
  const job = {
    server: broker.cluster.bootstrapServers,
    valueBytes: VALUE_BYTES,
    seconds,
    profile: profile && "produce",
  };
  const turn = (entrant: Entrant) =>
    withTopic(broker, { partitions: PARTITIONS }, async (topic) => {
      const lap = await takeTurn(entrant, { ...job, task: "produce", topic });
      const stored = await countRecords(broker, topic, PARTITIONS);
      if (stored !== lap.written) throw new Error(`${lap.written} records were acknowledged, and ${stored} stored.`);
      await checkValues(broker, topic, Math.min(stored, SAMPLE_SIZE));
      return lap;
    });
  await warmUp(() => turn(entrants[0]));
  const rows = await race(entrants, options.rounds, turn);
  printRates(TITLE, rows);
  yield { name: "produce", title: TITLE, rows };
}

async function checkValues({ cluster }: Broker, topic: string, count: number): Promise<void> {
  const values = new Set(sampleValues(VALUE_BYTES));
  const consumer = new KafkaConsumer({ "bootstrap.servers": cluster.bootstrapServers, "value.deserializer": "string" });
  try {
    // The last records, since a client that uses its memory again goes wrong late.
    const ends = await consumer.endOffsets(partitionsOf(topic, PARTITIONS));
    consumer.assign(ends);
    for (const end of ends) consumer.seek(end, Math.max(0, Number(end.offset) - count));
    let checked = 0;
    for await (const { value } of consumer) {
      if (!values.has(value)) throw new Error(`It wrote a value that it was not given: ${value}`);
      if (++checked === count) return;
    }
  } finally {
    await consumer.close();
  }
}
