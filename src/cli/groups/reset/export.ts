import { printable } from "../../../common/text.ts";
import type { PlannedOffset } from "./plan.ts";

/** Kafka's tool always quotes text that is longer than this. */
const LONGEST_UNQUOTED = 24;

/**
 * A group id as `--export` writes it. It is escaped so that it cannot control a terminal or act as a spreadsheet
 * formula.
 */
export function exportedName(groupId: string): string {
  return printable(groupId).replace(/^(?=[=+@-])/, "'");
}

export function formatPlan(rows: readonly PlannedOffset[], withGroups: boolean): string[] {
  const quoted = (text: string) =>
    text.length > LONGEST_UNQUOTED || /[\s!-,]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  return rows.map(({ group, topic, partition, offset }) =>
    [...(withGroups ? [quoted(exportedName(group))] : []), quoted(topic), partition, offset].join(","),
  );
}
