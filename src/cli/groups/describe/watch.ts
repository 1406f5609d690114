import { setTimeout as sleep } from "node:timers/promises";
import { byName } from "../../../admin/partitions.ts";
import { type AdminClient, type ConsumerGroupDescription, KafkaError } from "../../../index.ts";
import { outcomeOf } from "../../outcomes.ts";
import { jsonLine, print } from "../../print.ts";
import { type Report, textOf } from "../../report.ts";
import { table } from "../../table.ts";
import { formatDuration } from "../../time.ts";
import { failWith } from "../failures.ts";
import type { Flags } from "../flags.ts";
import { CONSUMER_GROUPS } from "../kind.ts";
import { watchIntervalOf } from "../options.ts";
import { describeGroups } from "./index.ts";
import { type OffsetRow, offsetRowsOf } from "./offsets.ts";
import { PartitionRates, type Rates, secondsToCatchUp } from "./rates.ts";

const CLEAR_SCREEN = "\x1b[H\x1b[J";

type Row = OffsetRow & Rates & { readonly catchUpSeconds: number | null };

/** Describes groups again and again, until a signal comes or the pipe is closed. */
export async function watch(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const intervalMs = watchIntervalOf(flags);
  const tracker = new Tracker();
  for (let isFirst = true; ; isFirst = false) {
    const sections = await outcomeOf(look(admin, flags, report, tracker));
    if (sections instanceof KafkaError) failWith(report, sections);
    // A mistyped group or address ends the command. A later failure may pass, and is what the user is watching for.
    if (isFirst && report.status !== 0) return;
    // With nothing to show, the screen keeps the error.
    if (!(sections instanceof KafkaError) && (sections.length > 0 || report.status === 0)) {
      const time = new Date().toISOString();
      const lines = report.isJson
        ? sections.flatMap(({ rows }) => rows.map((row) => jsonLine({ time, ...row })))
        : [`${time.slice(0, 19)}Z`, ...sections.flatMap(({ group, rows }) => linesOf(group, rows)), ""].map(textOf);
      const start = process.stdout.isTTY && !report.isJson ? CLEAR_SCREEN : "";
      if (!(await print([start, ...lines.map((line) => `${line}\n`)]))) return;
    }
    await sleep(intervalMs);
  }
}

async function look(admin: AdminClient, flags: Flags, report: Report, tracker: Tracker) {
  const groups = await describeGroups(admin, flags, report, CONSUMER_GROUPS);
  const outcomes = await offsetRowsOf(admin, groups);
  const time = performance.now();
  const sections = groups.flatMap((group, at) => {
    const rows = outcomes[at] ?? [];
    if (!(rows instanceof KafkaError)) return { group, rows: rows.map((row) => tracker.add(time, row)) };
    failWith(report, rows);
    return [];
  });
  tracker.endRound();
  return sections;
}

/** Keeps the rates of the partitions that the last round had. */
class Tracker {
  #before = new Map<string, PartitionRates>();
  #current = new Map<string, PartitionRates>();

  add(time: number, row: OffsetRow): Row {
    const key = `${row.topic}:${row.partition}:${row.group}`;
    const partition = this.#before.get(key) ?? new PartitionRates();
    this.#current.set(key, partition);
    const rates = partition.add(time, row);
    return { ...row, ...rates, catchUpSeconds: secondsToCatchUp(row.lag, rates) };
  }

  endRound(): void {
    [this.#before, this.#current] = [this.#current, new Map()];
  }
}

/** Rows stay in place, whichever member owns them. The group has caught up when its slowest partition has. */
function linesOf({ groupId, state, members }: ConsumerGroupDescription, unsorted: Row[]): string[] {
  const rows = unsorted.toSorted(byName);
  const known = <T>(field: (row: Row) => T | null) => rows.flatMap((row) => field(row) ?? []) as T[];
  const sum = (values: number[]) => (values.length > 0 ? values.reduce((a, b) => a + b) : null);
  const times = known((row) => row.catchUpSeconds);
  const isUnknown = times.length === 0 || rows.some((row) => row.lag !== null && row.catchUpSeconds === null);
  const total = {
    ...{ topic: "TOTAL", partition: null, currentOffset: null, logEndOffset: null, clientId: null },
    lag: sum(known((row) => row.lag).map(Number)),
    consumeRate: sum(known((row) => row.consumeRate)),
    produceRate: sum(known((row) => row.produceRate)),
    catchUpSeconds: isUnknown ? null : times.reduce((a, b) => Math.max(a, b)),
  };
  const rateText = (rate: number | null) => rate?.toFixed(rate < 100 ? 1 : 0) ?? null;
  return [
    "",
    `Group ${groupId}: ${state}, members: ${members.length}`,
    ...table<Row | typeof total>(
      [
        ["TOPIC", 15, (row) => row.topic, "grows"],
        ["PARTITION", 10, (row) => row.partition],
        ["CURRENT-OFFSET", 15, (row) => row.currentOffset],
        ["LOG-END-OFFSET", 15, (row) => row.logEndOffset],
        ["LAG", 10, (row) => row.lag, "grows"],
        ["CONSUMED/S", 11, (row) => rateText(row.consumeRate)],
        ["PRODUCED/S", 11, (row) => rateText(row.produceRate)],
        ["CATCH-UP", 9, (row) => catchUpText(row.catchUpSeconds), "grows"],
        ["CLIENT-ID", 0, (row) => row.clientId],
      ],
      [...rows, total],
    ),
  ];
}

function catchUpText(seconds: number | null): string | null {
  if (seconds === null) return null;
  return seconds === Infinity ? "never" : formatDuration(seconds * 1000);
}
