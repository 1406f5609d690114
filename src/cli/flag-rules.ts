import { usageError } from "./flags.ts";

const spelled = (names: readonly string[], dashes = "--") => names.map((name) => dashes + name).join(", ");

/** Returns the flag among `names` that was given, if any. Throws if several were given. */
export function atMostOne<Flags, Name extends keyof Flags & string>(
  flags: Flags,
  names: readonly Name[],
): Name | undefined {
  const [first, second] = names.filter((name) => flags[name] !== undefined);
  if (second) throw usageError(`--${first} and --${second} cannot be combined.`);
  return first;
}

/** Like `atMostOne`, but also throws if none was given. That error is `lead` followed by the names. */
export function exactlyOne<Flags, Name extends keyof Flags & string>(
  flags: Flags,
  names: readonly Name[],
  lead: string,
): Name {
  const name = atMostOne(flags, names);
  if (!name) throw usageError(`${names.length === 1 ? "Give" : lead} ${spelled(names)}.`);
  return name;
}

/** Throws if a flag is given with an action that does not take it. `actionsByFlag` lists only the restricted flags. */
export function checkActionFlags(
  flags: object,
  action: string,
  actionsByFlag: Record<string, readonly string[]>,
  dashes = "--",
): void {
  for (const [flag, actions] of Object.entries(actionsByFlag)) {
    if (flag in flags && !actions.includes(action)) {
      throw usageError(`--${flag} does not go with ${dashes}${action}, only with ${spelled(actions, dashes)}.`);
    }
  }
}

/** The value of a flag that must be given. `needer` is the action or the tool, for the error. */
export function required<Flags, Name extends keyof Flags & string>(
  flags: Flags,
  name: Name,
  needer: string,
): NonNullable<Flags[Name]> {
  const value = flags[name];
  if (value === undefined || value === null) throw usageError(`${needer} needs --${name}.`);
  return value;
}
