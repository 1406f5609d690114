import { parseInteger, usageError } from "../../flags.ts";
import { printDiagnostic } from "../../stderr.ts";
import { parseSpan, parseTime } from "../../time.ts";
import type { Flags } from "../flags.ts";
import { type PlanFile, readPlanFile } from "./plan-file.ts";

/** Where a reset takes each partition. */
export type Target =
  | { readonly to: "earliest" | "latest" | "current" }
  | { readonly to: "offset"; readonly offset: bigint }
  | { readonly to: "shift"; readonly by: bigint }
  | { readonly to: "time"; readonly timestamp: number }
  | { readonly to: "file"; readonly file: PlanFile };

export function targetOf(flags: Flags, now: number): Target {
  const { "to-offset": offset, "shift-by": shift, "to-datetime": time, "by-duration": duration } = flags;
  if (offset !== undefined) return { to: "offset", offset: parseOffset("--to-offset", offset) };
  if (shift !== undefined) return { to: "shift", by: parseOffset("--shift-by", shift) };
  if (time !== undefined) return { to: "time", timestamp: parseDatetime(time) };
  if (duration !== undefined) {
    const ms = parseSpan(duration.trim());
    if (ms === undefined)
      throw usageError("--by-duration takes an ISO 8601 duration, such as PT90M, PT2H or P1DT12H. Or write 90m.");
    return { to: "time", timestamp: Math.max(0, now - ms) };
  }
  if (flags["from-file"] !== undefined) {
    const onlyGroup = flags.group?.length === 1 ? flags.group[0] : undefined;
    return { to: "file", file: readPlanFile(flags["from-file"], onlyGroup) };
  }
  return { to: flags["to-earliest"] ? "earliest" : flags["to-latest"] ? "latest" : "current" };
}

function parseOffset(flag: string, text: string): bigint {
  // `parseInteger` only validates the text. Its result is not used, because a number would round a large offset.
  parseInteger(flag, text);
  return BigInt(text);
}

/** As in Kafka's tool, a time with no zone is in UTC. */
function parseDatetime(typed: string): number {
  const text = typed.trim().replace(/ ?(?:UTC|GMT)$/i, "Z");
  if (!/^\d{4}-\d\d-\d\d(?:[T ][\d:.,]+)?$/i.test(text)) return parseTime("--to-datetime", text);
  const time = parseTime("--to-datetime", `${text}Z`);
  printDiagnostic(`--to-datetime has no time zone, so it is read as UTC: ${new Date(time).toISOString()}.`);
  return time;
}
