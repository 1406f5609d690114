import { usageError } from "./flags.ts";

const spelled = (names: readonly string[]) => names.map((name) => `--${name}`).join(", ");

/** The one of `names` that was given, if any. */
export function atMostOne<Flags, Name extends keyof Flags & string>(
  flags: Flags,
  names: readonly Name[],
): Name | undefined {
  const [first, second] = names.filter((name) => flags[name] !== undefined);
  if (second) throw usageError(`--${first} and --${second} cannot be combined.`);
  return first;
}

/** If none was given, the error is `lead` and then the names. */
export function exactlyOne<Flags, Name extends keyof Flags & string>(
  flags: Flags,
  names: readonly Name[],
  lead: string,
): Name {
  const name = atMostOne(flags, names);
  if (!name) throw usageError(`${lead} ${spelled(names)}.`);
  return name;
}

/** `belongsTo` has the flags that only some actions take. */
export function checkActionFlags(
  flags: object,
  action: string,
  actionsByFlag: Record<string, readonly string[]>,
): void {
  for (const [flag, actions] of Object.entries(actionsByFlag)) {
    if (flag in flags && !actions.includes(action)) {
      throw usageError(`--${flag} does not go with --${action}, only with ${spelled(actions)}.`);
    }
  }
}
