import { type Broker, CA_FILE, USER } from "../broker.ts";
import { CONSUMERS, type Entrant, enter, PEERS, PRODUCERS } from "../clients.ts";
import { filledTopic } from "../fill.ts";
import type { Options } from "../options.ts";
import { race, warmUp } from "../race.ts";
import { Relay } from "../relay.ts";
import { median, printTable, range, whole } from "../report.ts";
import { roundTripsOf } from "../results.ts";
import { PARTITIONS, withTopic } from "../topics.ts";
import { takeTurn } from "../turn.ts";
import { COLD_STARTS } from "../workloads.ts";

const VALUE_BYTES = 100;

/** Has each client come in over SASL_SSL from 50 ms away, and write or read one record. */
export async function* raceColdStarts(broker: Broker, options: Options) {
  const route = broker.listeners.farSaslSsl;
  const job = {
    server: `localhost:${route.advertisedPort}`,
    caFile: CA_FILE,
    user: USER,
    valueBytes: VALUE_BYTES,
    seconds: 0,
  };
  for (const task of ["first-ack", "first-record"] as const) {
    const { title, client } = COLD_STARTS[task];
    const entrants = enter(task === "first-ack" ? PRODUCERS : CONSUMERS, [client, ...PEERS], options);
    if (entrants.length === 0) continue;
    const start = async (entrant: Entrant, topic: string) => {
      await using relay = await Relay.open(route);
      return { ...(await takeTurn(entrant, { ...job, task, topic })), roundTrips: relay.roundTrips };
    };
    const turn = async (entrant: Entrant) =>
      task === "first-ack"
        ? withTopic(broker, { partitions: PARTITIONS }, (topic) => start(entrant, topic))
        : start(entrant, await filledTopic(broker, { valueBytes: VALUE_BYTES, records: PARTITIONS }));
    await warmUp(() => turn(entrants[0]));
    const rows = await race(entrants, options.rounds, turn);
    printTable(
      [`A cold start, ${title}`, "Round trips", "Range", "ms"],
      rows.map((row) => [
        row.title,
        whole(roundTripsOf(row)),
        range(row.laps.map((lap) => lap.roundTrips)),
        whole(1000 * median(row.laps.map((lap) => lap.seconds))),
      ]),
    );
    yield { name: task, title, rows };
  }
}
