import { createHash } from "node:crypto";
import { KafkaProducer } from "../../src/index.ts";
import type { Broker } from "../broker.ts";
import { enter, KEYED_CONSUMERS } from "../clients.ts";
import type { Options } from "../options.ts";
import { printRates, race } from "../race.ts";
import { withTopic } from "../topics.ts";
import { takeTurn } from "../turn.ts";
import { sampleValues } from "../values.ts";
import { KEYED } from "../workloads.ts";

const VALUE_BYTES = 100;
const WARM_UP_SECONDS = 1;

/** Has handlers that wait read one topic, with each key's records in order. */
export async function* raceKeyOrder(broker: Broker, options: Options) {
  const { title, partitions, concurrency, handlerMs, idealPerSecond } = KEYED;
  const entrants = enter(KEYED_CONSUMERS, Object.keys(KEYED_CONSUMERS), options);
  if (entrants.length === 0) return;
  const rows = await withTopic(broker, { partitions }, async (topic) => {
    // Twice what can be read, so that no partition runs out.
    await fill(broker, topic, 2 * idealPerSecond * (WARM_UP_SECONDS + options.seconds));
    const job = {
      task: "keys" as const,
      server: broker.cluster.bootstrapServers,
      topic,
      valueBytes: VALUE_BYTES,
      seconds: options.seconds,
      keyed: { partitions, concurrency, handlerMs, warmUpSeconds: WARM_UP_SECONDS },
      profile: options.profile && "keys",
    };
    return race(entrants, options.rounds, (entrant) => takeTurn(entrant, job));
  });
  printRates(title, rows);
  yield { name: "keys", title, rows };
}

/** The keys come in a random order, so equal ones meet. Each record's header counts the earlier records of its key. */
async function fill(broker: Broker, topic: string, count: number): Promise<void> {
  const values = sampleValues({ valueBytes: VALUE_BYTES });
  const counts = new Uint32Array(KEYED.keys);
  const records = Array.from({ length: count }, (_, at) => {
    const id = createHash("sha256").update(`${at}`).digest().readUInt32BE() % KEYED.keys;
    return { topic, key: `customer-${id}`, value: values[at % values.length], headers: { n: `${counts[id]++}` } };
  });
  await using producer = new KafkaProducer({ "bootstrap.servers": broker.cluster.bootstrapServers });
  for (let at = 0; at < count; at += 10_000) await producer.send(records.slice(at, at + 10_000));
}
