import type { Broker } from "../broker.ts";
import { enter, onBothKafkajs } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import type { Options } from "../options.ts";
import { printRates, race, warmUp } from "../race.ts";
import { takeTurn } from "../turn.ts";
import { KAFKAJS_API, WORKLOADS } from "../workloads.ts";
import { SHARE_READ } from "./consuming.ts";
import { raceWriting } from "./producing.ts";

/** Runs one program, clients/kafkajs.mjs, on kafkajs and on `kafka-wire/kafkajs`. */
export async function* raceKafkajsApi(broker: Broker, options: Options) {
  const { rounds, seconds } = options;
  for (const [name, { title, style, task }] of Object.entries(KAFKAJS_API)) {
    const clients = onBothKafkajs(style);
    const entrants = enter(clients, Object.keys(clients), options);
    if (entrants.length === 0) return;
    if (task !== "consume") {
      yield* raceWriting(
        broker,
        options,
        entrants,
        { name, title },
        { task, loops: task === "awaited" ? 1 : undefined },
      );
      continue;
    }
    const { valueBytes, perSecond } = WORKLOADS["100B"];
    const records = perSecond * seconds;
    const job = {
      task,
      server: broker.cluster.bootstrapServers,
      topic: await filledTopic(broker, { valueBytes, records }),
      limit: Math.round(SHARE_READ * records),
      profile: options.profile && name,
      valueBytes,
      seconds,
    };
    await warmUp(() => takeTurn(entrants[0], job));
    const rows = await race(entrants, rounds, (entrant) => takeTurn(entrant, job));
    printRates(title, rows);
    yield { name, title, rows };
  }
}
