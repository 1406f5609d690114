import { nameOf, type TopicPartition } from "../../../common/topic-partition.ts";
import type { AdminClient } from "../../../index.ts";
import { printDiagnostic } from "../../stderr.ts";
import { offsetsAt } from "../lookups.ts";

export interface PlannedOffset extends TopicPartition {
  readonly group: string;
  readonly offset: bigint;
}

/** Clamps each offset to the range from its partition's log start offset to its log end offset. */
export async function clampToLogRange(admin: AdminClient, plan: PlannedOffset[]): Promise<PlannedOffset[]> {
  const [starts, ends] = await Promise.all([offsetsAt(admin, plan, "earliest"), offsetsAt(admin, plan, "latest")]);
  return plan.map((row) => {
    const [start = row.offset, end = row.offset] = [starts.get(nameOf(row)), ends.get(nameOf(row))];
    if (row.offset >= start && row.offset <= end) return row;
    const offset = row.offset < start ? start : end;
    printDiagnostic(
      `Offset ${row.offset} is outside ${nameOf(row)}, which runs from ${start} to ${end}; using ${offset}.`,
    );
    return { ...row, offset };
  });
}
