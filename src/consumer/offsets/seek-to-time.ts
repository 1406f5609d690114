import { invalidArgument } from "../../cluster/arguments.ts";
import type { CallOptions } from "../../cluster/calls.ts";
import { hasCode } from "../../common/errors.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { PositionWaiters } from "./position-waiters.ts";

/** Milliseconds since 1970. */
export function checkTime(time: Date | number | bigint): number {
  // Unlike `instanceof`, this is true of a Date from another realm too.
  const isDate = Object.prototype.toString.call(time) === "[object Date]";
  const ms = isDate || typeof time === "number" || typeof time === "bigint" ? Math.ceil(Number(time)) : Number.NaN;
  if (Number.isSafeInteger(ms) && ms >= 0) return ms;
  throw invalidArgument(
    "seekToTime takes a valid Date from 1970 on, or milliseconds since 1970, and then an optional array of { topic, partition }.",
  );
}

/** The old positions are dropped before this returns. It resolves when the new ones are known. */
export async function seekToTime(
  cluster: ConsumerCluster,
  waiters: PositionWaiters,
  states: readonly PartitionState[],
  atMs: number,
  { signal, timeoutMs = cluster.context.settings["default.api.timeout.ms"] }: CallOptions,
): Promise<void> {
  for (const state of states) state.reset({ strategy: { atMs } });
  const deadline = cluster.deadline(timeoutMs);
  // `Positions` looks all of them up together, so waiting for one after another takes no longer.
  for (const state of states) {
    try {
      await waiters.wait(state, { signal, timeoutMs: Math.ceil(deadline.remainingMs) });
    } catch (error) {
      // A rebalance has taken the partition, and its position is no longer ours to set.
      if (!hasCode(error, "NOT_ASSIGNED")) throw error;
    }
  }
}
