// What the races measure, as it is saved, and the figures that follow from it.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Entrant } from "./clients.ts";
import { median } from "./report.ts";

/** One turn. The times are of its timed stretch, and the peak is of the whole process. */
export interface Lap {
  records: number;
  seconds: number;
  cpuSeconds: number;
  peakBytes?: number;
  /** By a producer, with those before the clock started. */
  written?: number;
  /** The size of the log that those records make. */
  storedBytes?: number;
  /** One after another, in a cold start. */
  roundTrips?: number;
  /** Of a peer in another language. */
  version?: string;
  p50Ms?: number;
  p99Ms?: number;
  /** At even intervals through a soak. */
  memory?: NodeJS.MemoryUsage[];
}

/** A client that failed a turn has no laps, and its figures are NaN. */
export interface Row extends Pick<Entrant, "name" | "title" | "kind" | "runtime"> {
  laps: Lap[];
}

export interface Race {
  title: string;
  /** The machine, the versions and the day. */
  setting: string;
  rows: Row[];
}

/** By workload, or else by part. */
export type Results = Record<string, Race>;

export const lapRate = ({ records, seconds }: Lap) => records / seconds;
export const rateOf = ({ laps }: Row) => median(laps.map(lapRate));
export const cpuMicrosOf = ({ laps }: Row) => median(laps.map((lap) => (1e6 * lap.cpuSeconds) / lap.records));
export const peakOf = ({ laps }: Row) => (laps.length ? Math.max(...laps.map((lap) => lap.peakBytes)) : Number.NaN);
export const storedBytesOf = ({ laps }: Row) => median(laps.map((lap) => lap.storedBytes / lap.written));
export const roundTripsOf = ({ laps }: Row) => median(laps.map((lap) => lap.roundTrips));
export const p99Of = ({ laps }: Row) => median(laps.map((lap) => lap.p99Ms));

/** The median of one kind of memory in each quarter of a soak. Medians, since garbage collection makes a sawtooth. */
export function quartersOf({ laps }: Row, kind: keyof NodeJS.MemoryUsage = "rss"): number[] {
  const samples = laps[0]?.memory?.map((usage) => usage[kind]) ?? [];
  return [0, 1, 2, 3].map((at) => median(samples.slice((at * samples.length) / 4, ((at + 1) * samples.length) / 4)));
}

/** The last quarter against the second. In the first, the heap is still finding its size. */
export function growthOf(row: Row): number {
  const [, second, , last] = quartersOf(row);
  return last / second;
}

export function loadResults(file: string): Results {
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

/** Replaces that race whole, so that every ratio stays within one run, and keeps the others. */
export function saveRace(file: string, name: string, race: Race): void {
  writeFileSync(file, `${JSON.stringify({ ...loadResults(file), [name]: race })}\n`);
}
