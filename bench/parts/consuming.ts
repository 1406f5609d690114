import { type Broker, CA_FILE } from "../broker.ts";
import { CONSUMERS, enter } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import type { Options } from "../options.ts";
import { printRates, race, warmUp } from "../race.ts";
import { Relay } from "../relay.ts";
import { takeTurn } from "../turn.ts";
import { WORKLOADS } from "../workloads.ts";

/** Near a topic's end some partitions are empty, and a fetch for those alone waits half a second. */
export const SHARE_READ = 0.9;

/** For each workload, has the consumers read one filled topic in turn. */
export async function* raceConsumers(broker: Broker, options: Options) {
  const { rounds, seconds } = options;
  for (const name of options.workloads.filter((each) => each in WORKLOADS)) {
    const { title, perSecond, clients, listener, partitions, settings, asStrings, ...shape } = WORKLOADS[name];
    const codec = settings?.["compression.type"];
    const entrants = enter(CONSUMERS, clients, options).filter(({ lacks }) => !lacks?.includes(codec));
    if (entrants.length === 0) continue;
    const records = perSecond * seconds;
    const { tls, far } = broker.listeners;
    await using _relay = listener === "far" ? await Relay.open(far) : undefined;
    const job = {
      task: "consume" as const,
      server: broker.cluster.bootstrapServers,
      ...(listener === "tls" && { server: `localhost:${tls.port}`, caFile: CA_FILE }),
      ...(listener === "far" && { server: `localhost:${far.advertisedPort}` }),
      topic: await filledTopic(broker, { ...shape, records, partitions, settings }),
      limit: Math.round(SHARE_READ * records),
      profile: options.profile && name,
      ...shape,
      seconds,
      asStrings,
    };
    await warmUp(() => takeTurn(entrants[0], job));
    const rows = await race(entrants, rounds, (entrant) => takeTurn(entrant, job));
    printRates(title, rows);
    yield { name, title, rows };
  }
}
