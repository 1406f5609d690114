import type { Broker } from "../broker.ts";
import { CONSUMERS, enter } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import type { Options } from "../options.ts";
import { printRates, race } from "../race.ts";
import { whole } from "../report.ts";
import { takeTurn } from "../turn.ts";
import { SHARE_READ } from "./consuming.ts";

const TITLE = "100 B, by the number of partitions";
const VALUE_BYTES = 100;
const PER_SECOND = 800_000;

/** Has `poll` read the same records from 100 partitions and from 1,000. */
export async function* racePartitions(broker: Broker, options: Options) {
  const records = PER_SECOND * options.seconds;
  const ours = enter(CONSUMERS, ["poll"], options);
  if (ours.length === 0) return;
  const entrants = [];
  for (const partitions of [100, 1000]) {
    const topic = await filledTopic(broker, { valueBytes: VALUE_BYTES, records, partitions });
    const name = `${partitions}`;
    entrants.push(...ours.map((each) => ({ ...each, name, topic, title: `${each.title}, ${whole(partitions)}` })));
  }
  const job = {
    task: "consume" as const,
    server: broker.cluster.bootstrapServers,
    valueBytes: VALUE_BYTES,
    // Both read to the limit, however long it takes.
    seconds: 20 * options.seconds,
    limit: Math.round(SHARE_READ * records),
    profile: options.profile && "partitions",
  };
  const rows = await race(entrants, options.rounds, (entrant) => takeTurn(entrant, { ...job, topic: entrant.topic }));
  printRates(TITLE, rows);
  yield { name: "partitions", title: TITLE, rows };
}
