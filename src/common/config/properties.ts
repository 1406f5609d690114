import { KafkaError } from "../errors.ts";

declare const parsed: unique symbol;

/** A type-only marker for settings whose keys and values are not known until run time. */
export interface ParsedProperties {
  readonly [parsed]: true;
}

export type Properties = Record<string, string> & ParsedProperties;

const ESCAPES: Record<string, string> = { t: "\t", n: "\n", f: "\f", r: "\r" };

/** Reads the text of a `.properties` file as `java.util.Properties` does. If a key repeats, its last value wins. */
export function parseProperties(text: string): Properties {
  if (typeof text !== "string")
    throw new KafkaError("INVALID_ARGUMENT", 'parseProperties takes text: read the file as "utf8".');
  // Unlike an assignment, this makes `__proto__` an ordinary key.
  return Object.fromEntries(propertiesIn(text).map(({ key, value }) => [key, value])) as Properties;
}

/** @internal Each property, with the number of the line on which it starts. */
export function propertiesIn(text: string): { key: string; value: string; line: number }[] {
  return Array.from(logicalLines(text.replace(/^\uFEFF/, "")), ({ line, number }) => {
    let keyEnd = 0;
    while (keyEnd < line.length && !"=: \t\f".includes(line.charAt(keyEnd))) keyEnd += line[keyEnd] === "\\" ? 2 : 1;
    const value = line.slice(keyEnd).replace(/^[ \t\f]*[=:]?[ \t\f]*/, "");
    return { key: resolveEscapes(line.slice(0, keyEnd), number), value: resolveEscapes(value, number), line: number };
  });
}

/** Drops comments and blank lines, and joins each line that ends in a backslash to the next. */
function* logicalLines(text: string): Generator<{ line: string; number: number }> {
  let line = "";
  let number = 0;
  for (const [index, natural] of text.split(/\r\n|\r|\n/).entries()) {
    const part = natural.replace(/^[ \t\f]+/, "");
    if (line === "") {
      if (/^([#!]|$)/.test(part)) continue;
      number = index + 1;
    }
    let backslashes = 0;
    while (part[part.length - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 1) {
      line += part.slice(0, -1);
    } else {
      yield { line: line + part, number };
      line = "";
    }
  }
  if (line !== "") yield { line, number };
}

function resolveEscapes(text: string, lineNumber: number): string {
  return text.replace(/\\(?:u([0-9a-fA-F]{4})|(.))/gs, (_, hex: string | undefined, character: string) => {
    if (hex !== undefined) return String.fromCharCode(Number.parseInt(hex, 16));
    if (character !== "u") return ESCAPES[character] ?? character;
    // The text may be a password, so the error gives only the line number.
    throw new KafkaError(
      "INVALID_CONFIG",
      `The property at line ${lineNumber} has a \\u that four hex digits do not follow; write a backslash as \\\\`,
    );
  });
}
