import { KafkaError } from "./errors.ts";
import { nearMiss } from "./nearest.ts";
import { printable } from "./text.ts";

/**
 * Refuses a field that is not known, since a misspelt one would be ignored. `what` starts a sentence: "A record".
 * `unused` are accepted but never suggested: they are the other fields of a result that the caller may pass back.
 */
export function checkFields(
  object: object,
  known: readonly string[],
  what: string,
  unused: readonly string[] = [],
): void {
  if (typeof object !== "object" || object === null || Array.isArray(object))
    throw new KafkaError("INVALID_ARGUMENT", `${what} must be an object, with the fields ${known.join(", ")}.`);
  for (const key of Object.keys(object)) {
    if (known.includes(key) || unused.includes(key)) continue;
    const meant = nearMiss(key, known);
    const advice = meant === undefined ? `Its fields are ${known.join(", ")}.` : `Did you mean "${meant}"?`;
    throw new KafkaError("INVALID_ARGUMENT", `${what} has no field "${printable(key)}". ${advice}`);
  }
}
