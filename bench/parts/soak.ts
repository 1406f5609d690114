import type { Broker } from "../broker.ts";
import { CONSUMERS, type Entrant, enter } from "../clients.ts";
import type { Options } from "../options.ts";
import { race } from "../race.ts";
import { fixed, printTable, whole } from "../report.ts";
import { growthOf, quartersOf } from "../results.ts";
import { PARTITIONS, withTopic } from "../topics.ts";
import { takeTurn } from "../turn.ts";

const PER_SECOND = 10_000;
const KINDS = ["rss", "heapTotal", "heapUsed", "external"] as const;
const SMALL_LOG = { "segment.bytes": `${8 << 20}`, "retention.bytes": `${16 << 20}` };

/** Has ours send and read at a steady rate, on all the runtimes at once, each with a topic of its own. */
export async function* soak(broker: Broker, options: Options) {
  const title = `${options.soakMinutes} min at ${whole(PER_SECOND)} records/s`;
  const job = { server: broker.cluster.bootstrapServers, valueBytes: 100, perSecond: PER_SECOND };
  const turn = (entrant: Entrant) =>
    withTopic(broker, { partitions: PARTITIONS, configs: SMALL_LOG }, (topic) =>
      takeTurn(entrant, { ...job, task: "soak", topic, seconds: 60 * options.soakMinutes }),
    );
  console.error(`Soaking for ${title}`);
  const rows = (await Promise.all(enter(CONSUMERS, ["run"], options).map((each) => race([each], 1, turn)))).flat();
  printTable(
    [
      title,
      "Median RSS by quarter, MB",
      "Heap reserved",
      "Heap used",
      "External",
      "RSS, last against second",
      "CPU, % of a core",
    ],
    rows.map((row) => [
      row.title,
      ...KINDS.map((kind) =>
        quartersOf(row, kind)
          .map((bytes) => whole(bytes / 1e6))
          .join(", "),
      ),
      fixed(growthOf(row)),
      whole((100 * row.laps[0]?.cpuSeconds) / row.laps[0]?.seconds),
    ]),
  );
  yield { name: "soak", title, rows };
}
