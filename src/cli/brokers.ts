import type { BrokerInfo } from "../cluster/metadata.ts";
import type { AdminClient } from "../index.ts";
import { parseInt32, usageError } from "./flags.ts";

export const ascending = (ids: Iterable<number>) => [...new Set(ids)].sort((a, b) => a - b);

/** Parses the ids of `--broker-list`. */
export function parseBrokerList(text: string): number[] {
  const words = text.split(",").flatMap((word) => word.trim() || []);
  if (words.some((word) => word.includes(":"))) {
    throw usageError("Here --broker-list takes broker ids, such as 0,1,2. Addresses go after --bootstrap-server.");
  }
  return ascending(words.map((word) => parseInt32("Each id in --broker-list", word, 0)));
}

/** The brokers with these ids, or all of them, sorted. Throws unless each one is up. */
export async function liveBrokers(admin: AdminClient, ids?: readonly number[]): Promise<BrokerInfo[]> {
  const live = (await admin.describeCluster()).brokers.toSorted((a, b) => a.id - b.id);
  const unknown = ascending(ids ?? []).filter((id) => !live.some((broker) => broker.id === id));
  if (unknown.length > 0) {
    throw usageError(`Unknown broker id ${unknown}. The brokers that are up: ${live.map(({ id }) => id)}.`);
  }
  return live.filter(({ id }) => ids?.includes(id) ?? true);
}
