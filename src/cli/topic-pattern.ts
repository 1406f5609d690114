import { messageOf } from "../common/errors.ts";
import { usageError } from "./flags.ts";

export const INTERNAL_TOPICS = ["__consumer_offsets", "__transaction_state", "__share_group_state"];

/** Turns a Java regular expression into one that, like Java's, has to match a topic's whole name. */
export function parseTopicPattern(flag: string, text: string): RegExp {
  const ignoreCase = text.startsWith("(?i)");
  const source = text
    .slice(ignoreCase ? 4 : 0)
    .replace(/\\Q(.*?)(?:\\E|$)/gs, (_, quoted: string) => quoted.replace(/\W/g, "\\$&"));
  // JavaScript would accept this Java-only syntax, but treat it as literal characters.
  const javaOnly = /\\[AGHPRXZhpz]|&&/.exec(source);
  if (javaOnly) throw usageError(`${flag}: "${javaOnly[0]}" is Java's own syntax; write the pattern without it.`);
  try {
    return new RegExp(`^(?:${new RegExp(source).source})$`, ignoreCase ? "i" : "");
  } catch (error) {
    throw usageError(`${flag} takes a regular expression, such as "orders.*". ${messageOf(error)}`);
  }
}
