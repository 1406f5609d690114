import type { Broker } from "../broker.ts";
import { CONSUMERS, enter } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import type { Options } from "../options.ts";
import { printRates, race, warmUp } from "../race.ts";
import { takeTurn } from "../turn.ts";
import { WORKLOADS } from "../workloads.ts";

/** Near a topic's end some partitions are empty, and a fetch for those alone waits half a second. */
export const SHARE_READ = 0.9;

/** For each workload, has the consumers read one filled topic in turn. */
export async function* raceConsumers(broker: Broker, options: Options) {
  const { rounds, seconds } = options;
  for (const name of options.workloads) {
    const { title, valueBytes, perSecond, settings, clients, asStrings, overTls } = WORKLOADS[name];
    const entrants = enter(CONSUMERS, clients, options).filter(({ lacks }) => !lacks?.includes(name));
    if (entrants.length === 0) continue;
    const records = perSecond * seconds;
    const job = {
      task: "consume" as const,
      ...(overTls ? broker.tls : { server: broker.cluster.bootstrapServers }),
      topic: await filledTopic(broker, { valueBytes, records, settings }),
      limit: Math.round(SHARE_READ * records),
      profile: options.profile && name,
      valueBytes,
      seconds,
      asStrings,
    };
    await warmUp(() => takeTurn(entrants[0], job));
    const rows = await race(entrants, rounds, (entrant) => takeTurn(entrant, job));
    printRates(title, rows);
    yield { name, title, rows };
  }
}
