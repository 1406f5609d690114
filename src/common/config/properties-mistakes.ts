// What Java's syntax accepts, and reads otherwise than its author meant. Each text completes a sentence that begins
// with a key. None shows a value.
import type { Property } from "./properties-syntax.ts";

const JAAS = "sasl.jaas.config";
const PATH_KEY = /(?:location|file|paths)$/;
/** A formatter's or a reader's. Its value may end in a space, which is written with a backslash before it. */
const SEPARATOR_KEY = /\.(?:separator|delimiter)$/;
const COMMENT = /\s#|^#\s|#\s+\S/;
/** These mean something in a JAAS entry. */
const FOREIGN_COMMENT = /\s(?:[;!]|\/\/)\s/;
const IN_QUOTES = /^(?:".*"|'.*'|“.*”|‘.*’)$/s;
const JAAS_PART = /^[\w.-]+\s*=\s*["']|;\s*$|LoginModule\b|^(?:required|requisite|sufficient|optional)\b/;

/** `written` is the value of `key` with its escapes still in it. */
export function findMistakeInValue(key: string, written: string): string | undefined {
  const single = written.replaceAll("\\\\", "_");
  const isPath = PATH_KEY.test(key) || single.includes("${");
  if (isPath && /\\(?!u)[\p{L}\p{N}_.]/u.test(single)) {
    return "has a path with a single backslash, which a properties file takes for an escape. Write \\\\ or / instead";
  }
  if (/\\(?![tnrfu])[\p{L}\p{N}]/u.test(single)) {
    return "has a single backslash, which a properties file drops. Write \\\\ instead";
  }
  if (single.trimEnd().endsWith("\\") && !SEPARATOR_KEY.test(key)) {
    return "has a space after its last backslash, so it does not continue on the next line. Remove the space";
  }
  // An escaped character is meant as it is, and so is quoted text in a JAAS entry.
  const bare = single.replace(/\\./gs, "_").trim();
  if (key === JAAS ? COMMENT.test(outsideQuotes(written)) : COMMENT.test(bare) || FOREIGN_COMMENT.test(bare)) {
    return (
      "has a comment after its value, which would become part of the value. Move the comment to a line of its own, " +
      "or put a backslash before its first character if it is no comment"
    );
  }
  if (IN_QUOTES.test(bare)) {
    return "is in quotes, which would become part of the value. Remove them, or put a backslash before the first one";
  }
  return undefined;
}

/** Finds a backslash that is missing at the end of a line, or one too many. */
export function findMistakeInLineEnds(
  { key, value, line, lines }: Property,
  next: Property | undefined,
  isSetting: (key: string) => boolean,
): string | undefined {
  const swallowed = lines.findIndex((text, at) => {
    // Until its semicolon, a JAAS entry may have options that are named like settings.
    const mayFollow = key !== JAAS || lines[at - 1]?.trimEnd().endsWith(";");
    return at > 0 && mayFollow && isSetting(/^([\w.]+)\s*=/.exec(text)?.[1] ?? "");
  });
  if (swallowed > 0) {
    return `takes in the setting on line ${line + swallowed}. Remove the backslash at the end of line ${line + swallowed - 1}`;
  }
  if (!next || isSetting(next.key) || !seemsToContinue(key, value.trim(), next.lines.join(""))) return undefined;
  return `seems to continue on line ${next.line}. Put a backslash at the end of each of its lines but the last`;
}

function seemsToContinue(key: string, value: string, nextLine: string): boolean {
  if (key === JAAS) return !value.endsWith(";") && JAAS_PART.test(nextLine);
  if (value.lastIndexOf("-----BEGIN") > value.lastIndexOf("-----END") || nextLine.startsWith("-----BEGIN")) return true;
  return (value.endsWith(",") || nextLine.startsWith(",")) && !nextLine.includes("=");
}

/** JAAS's own escape is a backslash too, so the file has two before a quote in a password. */
function outsideQuotes(jaas: string): string {
  return jaas
    .replace(/\\{2}(?:\\{2}|["'])/g, "_")
    .replace(/"[^"]*"|'[^']*'/g, "_")
    .replace(/\\./gs, "_");
}
