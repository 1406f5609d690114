import type { Broker } from "../broker.ts";
import { CONSUMERS, enter, JAVASCRIPT_PEERS } from "../clients.ts";
import type { Options } from "../options.ts";
import { race } from "../race.ts";
import { fixed, median, printTable, range } from "../report.ts";
import { cpuMicrosOf, p99Of } from "../results.ts";
import { withTopic } from "../topics.ts";
import { takeTurn } from "../turn.ts";

const TITLE = "From send to handler, at 10,000 records/s";

export async function* raceLatency(broker: Broker, options: Options) {
  const job = {
    task: "latency" as const,
    server: broker.cluster.bootstrapServers,
    valueBytes: 100,
    perSecond: 10_000,
    isUrgent: true,
    seconds: options.seconds,
    profile: options.profile && "latency",
  };
  const rows = await race(enter(CONSUMERS, ["run", ...JAVASCRIPT_PEERS], options), options.rounds, (entrant) =>
    // One partition, so that the clients' partitioners make no difference.
    withTopic(broker, { partitions: 1 }, (topic) => takeTurn(entrant, { ...job, topic })),
  );
  printTable(
    [TITLE, "p50, ms", "p99, ms", "Range of p99", "CPU per record, µs"],
    rows.map((row) => [
      row.title,
      fixed(median(row.laps.map((lap) => lap.p50Ms)), 1),
      fixed(p99Of(row), 1),
      range(
        row.laps.map((lap) => lap.p99Ms),
        1,
      ),
      fixed(cpuMicrosOf(row), 0),
    ]),
  );
  yield { name: "latency", title: TITLE, rows };
}
