import { AdminClient } from "../../src/index.ts";
import { uniqueName } from "../../test/support/admin.ts";
import type { Broker } from "../broker.ts";
import { type Entrant, enter, SHARE_CONSUMERS } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import type { Options } from "../options.ts";
import { printRates, race, warmUp } from "../race.ts";
import { takeTurn } from "../turn.ts";
import { SHARED, WORKLOADS } from "../workloads.ts";
import { SHARE_READ } from "./consuming.ts";

/** Has the share consumers read and accept the records of one filled topic, each in a new group. */
export async function* raceShareConsumers(broker: Broker, options: Options) {
  const { valueBytes, perSecond } = WORKLOADS["100B"];
  const { rounds, seconds } = options;
  const [server, records] = [broker.cluster.bootstrapServers, perSecond * seconds];
  for (const [name, { title, maxPollRecords, clients }] of Object.entries(SHARED)) {
    const entrants = enter(SHARE_CONSUMERS, clients, options);
    if (entrants.length === 0) continue;
    const job = {
      task: "share" as const,
      server,
      topic: await filledTopic(broker, { valueBytes, records }),
      limit: Math.round(SHARE_READ * records),
      profile: options.profile && name,
      valueBytes,
      seconds,
    };
    const turn = async (entrant: Entrant) =>
      takeTurn(entrant, { ...job, share: { group: await newGroup(server), maxPollRecords } });
    // The broker's share code takes longer to compile than one turn lasts.
    for (const entrant of entrants) await warmUp(() => turn(entrant));
    const rows = await race(entrants, rounds, turn);
    printRates(title, rows);
    yield { name, title, rows };
  }
}

async function newGroup(server: string): Promise<string> {
  const name = uniqueName("bench");
  await using admin = new AdminClient({ "bootstrap.servers": server });
  await admin.incrementalAlterConfigs([{ type: "group", name, set: { "share.auto.offset.reset": "earliest" } }]);
  return name;
}
