import { parseDuration } from "../common/time/duration.ts";
import { usageError } from "./flags.ts";

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?$/i;
/** March 1973. A smaller number is far likelier to be seconds, or a date such as 20240131. */
const EARLIEST_PLAUSIBLE_MS = 1e11;
/** The year 5138. A larger number is microseconds or nanoseconds. */
const LATEST_PLAUSIBLE_MS = 1e14;

const UNIT_MS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
/** Units are in lower case, since "M" may mean months. */
const SPAN = /^(?:\d+(?:\.\d+)?(?:ms|[wdhms]) ?)+$/;

/** The milliseconds in "90s", "1h30m" or ISO 8601's "PT90M". */
export function parseSpan(text: string): number | undefined {
  if (!SPAN.test(text)) return parseDuration(text);
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return Math.round(parts.reduce((ms, [, count, unit]) => ms + Number(count) * UNIT_MS[unit as "s"], 0));
}

/** The two largest units, such as "1h 30m". */
export function formatDuration(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const counts = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const parts = counts.map((count, at) => `${count}${"dhms"[at]}`);
  return parts
    .slice(counts.findIndex((count) => count > 0))
    .slice(0, 2)
    .join(" ");
}

/** The time that "15m", "-15m" or "15m ago" means. */
function parseRelativeTime(text: string): number | undefined {
  const ago = parseSpan(text.replace(/^-| ago$/, ""));
  return ago === undefined ? undefined : Math.max(0, Date.now() - ago);
}

/** Returns epoch milliseconds. Ambiguous input is rejected. */
export function parseTime(flag: string, text: string): number {
  const relative = parseRelativeTime(text);
  if (relative !== undefined) return relative;
  const invalid = (reason: string) => usageError(`${flag} ${text}: ${reason}`);
  if (/^\d+$/.test(text)) {
    const time = Number(text);
    if (time === 0 || (time >= EARLIEST_PLAUSIBLE_MS && time < LATEST_PLAUSIBLE_MS)) return time;
    throw invalid("a number must be milliseconds since 1970, which have 13 digits. Or write 2024-01-31T09:30:00Z.");
  }

  const match = ISO_8601.exec(text);
  if (!match) {
    throw invalid(
      "write it in ISO 8601, such as 2024-01-31T09:30:00Z; as milliseconds since 1970; or as how long ago, such as 90s, 15m, 2h or 7d.",
    );
  }
  const [, date, clock = "00:00", seconds = "00", fraction = "", zone] = match;
  const local = `${date}T${clock}:${seconds}`;
  if (zone === undefined) throw invalid(`the time zone is missing. Write ${local}Z for UTC, or an offset like +01:00.`);

  const offset = /z/i.test(zone) ? "Z" : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`;
  const time = Date.parse(`${local}.${fraction.padEnd(3, "0").slice(0, 3)}${offset}`);
  // Date.parse accepts February 30 as a day in March.
  if (Number.isNaN(time) || !new Date(`${date}T00:00Z`).toISOString().startsWith(date as string)) {
    throw invalid("there is no such date or time.");
  }
  if (time < 0) throw invalid("Kafka's timestamps begin in 1970.");
  return time;
}
