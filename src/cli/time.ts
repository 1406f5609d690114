import { usageError } from "./flags.ts";

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?$/i;
/** March 1973. A smaller number is far likelier to be seconds, or a date such as 20240131. */
const EARLIEST_PLAUSIBLE_MS = 1e11;
/** The year 5138. A larger number is microseconds or nanoseconds. */
const LATEST_PLAUSIBLE_MS = 1e14;

/** Returns epoch milliseconds. Ambiguous input is rejected. */
export function parseTime(flag: string, text: string): number {
  const invalid = (reason: string) => usageError(`${flag} ${text}: ${reason}`);
  if (/^\d+$/.test(text)) {
    const time = Number(text);
    if (time === 0 || (time >= EARLIEST_PLAUSIBLE_MS && time < LATEST_PLAUSIBLE_MS)) return time;
    throw invalid("a number must be milliseconds since 1970, which have 13 digits. Or write 2024-01-31T09:30:00Z.");
  }

  const match = ISO_8601.exec(text);
  if (!match) throw invalid("write it in ISO 8601, such as 2024-01-31T09:30:00Z, or as milliseconds since 1970.");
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
