import type { Broker } from "./broker.ts";
import type { Entrant } from "./clients.ts";
import type { Options } from "./options.ts";
import { fixed, printTable, range, whole } from "./report.ts";
import { cpuMicrosOf, type Lap, lapRate, peakOf, type Row, rateOf, storedBytesOf } from "./results.ts";

/** A part gives each of its races as it ends. */
export type Part = (broker: Broker, options: Options) => AsyncIterable<{ name: string; title: string; rows: Row[] }>;

/** A turn that does not count: in its first, the broker compiles and reads from disk. A failure shows in the race. */
export async function warmUp(turn: () => Promise<Lap>): Promise<void> {
  await turn().catch(() => {});
}

/** Gives the clients their turns, round after round. One that fails is out, and fails the run once that is over. */
export async function race<E extends Entrant>(
  entrants: E[],
  rounds: number,
  turn: (entrant: E) => Promise<Lap>,
): Promise<Row[]> {
  const laps = new Map<E, Lap[]>(entrants.map((entrant) => [entrant, []]));
  for (let round = 1; round <= rounds; round++) {
    // So that nobody is always the one to meet a cold broker.
    for (const entrant of round % 2 ? entrants : entrants.toReversed()) {
      if (!laps.has(entrant)) continue;
      try {
        const lap = await turn(entrant);
        console.error(
          `Round ${round}: ${entrant.title}: ${whole(lapRate(lap))} a second for ${fixed(lap.seconds, 1)} s`,
        );
        laps.get(entrant).push(lap);
      } catch (error) {
        console.error(`${entrant.title} is out of the race. ${error.message}`);
        laps.delete(entrant);
        process.exitCode = 1;
      }
    }
  }
  return entrants.map((entrant) => {
    const { name, title, kind, runtime } = entrant;
    const own = laps.get(entrant) ?? [];
    return { name, title: own[0]?.version ? `${title} ${own[0].version}` : title, kind, runtime, laps: own };
  });
}

export function printRates(title: string, rows: Row[]): void {
  const peers = rows.filter(({ kind, laps }) => kind !== "ours" && laps.length);
  const fastest = peers.length ? Math.max(...peers.map(rateOf)) : Number.NaN;
  // Awaited sends run at a few thousand a second.
  const digits = rows.some((row) => rateOf(row) < 100_000) ? 1 : 0;
  const sized = <T>(cell: T) => (rows.some(storedBytesOf) ? [cell] : []);
  printTable(
    [
      title,
      "Thousand records/s",
      "Range",
      "Against the fastest peer",
      "CPU per record, µs",
      "Peak RSS, MB",
      ...sized("Bytes per record"),
    ],
    rows.map((row) => [
      row.title,
      fixed(rateOf(row) / 1000, digits),
      range(
        row.laps.map((lap) => lapRate(lap) / 1000),
        digits,
      ),
      fixed(rateOf(row) / fastest),
      fixed(cpuMicrosOf(row)),
      whole(peakOf(row) / 1e6),
      ...sized(fixed(storedBytesOf(row), 1)),
    ]),
  );
}
