import { printable } from "../../../common/text.ts";
import type { PlannedOffset } from "./plan.ts";

/** Kafka's tool quotes longer text without looking at it. */
const LONGEST_UNQUOTED = 24;

/** A group's id as `--export` writes it: unable to drive a terminal, or to be a spreadsheet's formula. */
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
