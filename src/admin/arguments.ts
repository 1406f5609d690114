import { invalidArgument } from "../cluster/arguments.ts";
import { INT32_MAX } from "../common/config/settings.ts";

export function checkNonEmpty(text: string, what: string): string {
  if (typeof text !== "string" || text === "") throw invalidArgument(`${what} must be a string that is not empty.`);
  return text;
}

export function checkGroupId(groupId: string): string {
  // Brokers allow an empty group id, so users must be able to describe and delete such a group.
  if (typeof groupId !== "string") throw invalidArgument("A group's id must be a string.");
  return groupId;
}

export function checkInteger(number: number, what: string, min: number, max = INT32_MAX): number {
  if (Number.isInteger(number) && number >= min && number <= max) return number;
  throw invalidArgument(`${what} must be a whole number from ${min} to ${max}.`);
}

export function checkBrokerId(id: number, what = "brokerId"): number {
  return checkInteger(id, what, 0);
}

/** A time span, which Kafka's requests hold in 64 bits. */
export function checkDuration(ms: number, what: string, min = 0): bigint {
  return BigInt(checkInteger(ms, what, min, Number.MAX_SAFE_INTEGER));
}

export function checkBoolean(flag: boolean | undefined, what: string): boolean {
  if (flag === undefined || typeof flag === "boolean") return flag ?? false;
  throw invalidArgument(`${what} must be true or false.`);
}

/** Accepts one of `names`, in any letter case. */
export function checkOneOf<Name extends string>(given: string, what: string, names: readonly Name[]): Name {
  const name = names.find((each) => typeof given === "string" && each.toLowerCase() === given.toLowerCase());
  if (name !== undefined) return name;
  throw invalidArgument(`${what} must be one of ${names.map((each) => `"${each}"`).join(", ")}.`);
}

/** Two changes to the same item in one call have no defined order, so the call is refused. */
export function checkDistinct<T>(items: T[], describe: (item: T) => string): T[] {
  const seen = new Set<string>();
  for (const name of items.map(describe)) {
    if (seen.has(name)) throw invalidArgument(`The call names ${name} twice.`);
    seen.add(name);
  }
  return items;
}
