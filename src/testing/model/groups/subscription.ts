import { range } from "../../../consumer/assignors/range.ts";
import { balanceStickily } from "../../../consumer/assignors/sticky-balance.ts";
import { refuse } from "../refusal.ts";

/** The coordinator's assignors (KIP-848). They balance as Kafka's do, but may choose other partitions. */
export const ASSIGNORS = new Map([
  ["uniform", balanceStickily as typeof range.assign],
  ["range", range.assign],
]);

/** Kafka uses RE2, which has no lookaround and no backreference, and matches the whole name. */
export function compileRegex(source: string): RegExp {
  const [, flags = "", body = ""] = /^(?:\(\?(i)\))?(.*)$/s.exec(source) ?? [];
  const escapes = body.match(/\\./gs) ?? [];
  try {
    if (escapes.some((each) => /[1-9k]/.test(each)) || /\(\?<?[=!]/.test(body.replace(/\\./gs, "_")))
      throw new SyntaxError("RE2 has no lookaround and no backreference");
    // Compiled alone first, or "a)(b" would pass inside the group.
    return new RegExp(`^(?:${new RegExp(body.replaceAll("(?P<", "(?<")).source})$`, flags);
  } catch (error) {
    return refuse("INVALID_REGULAR_EXPRESSION", `The regex ${source} is not valid: ${(error as Error).message}.`);
  }
}
