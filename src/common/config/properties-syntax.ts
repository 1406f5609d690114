// The syntax of java.util.Properties.
import { invalidConfig } from "./invalid-config.ts";

export interface Property {
  readonly key: string;
  readonly value: string;
  /** The value with its escapes still in it. */
  readonly written: string;
  /** The number of the line on which it starts. */
  readonly line: number;
  /** Its lines, without their indentation and the backslashes that join them. */
  readonly lines: readonly string[];
}

const ESCAPES: Record<string, string> = { t: "\t", n: "\n", f: "\f", r: "\r" };

export function propertiesIn(text: string, fileName?: string): Property[] {
  return Array.from(logicalLines(text.replace(/^\uFEFF/, "")), ({ lines, line }) => {
    const whole = lines.join("");
    let keyEnd = 0;
    while (keyEnd < whole.length && !"=: \t\f".includes(whole.charAt(keyEnd))) keyEnd += whole[keyEnd] === "\\" ? 2 : 1;
    const written = whole.slice(keyEnd).replace(/^[ \t\f]*[=:]?[ \t\f]*/, "");
    const place = placeOf(fileName, line);
    const key = resolveEscapes(whole.slice(0, keyEnd), place);
    return { key, value: resolveEscapes(written, place), written, line, lines };
  });
}

export function placeOf(fileName: string | undefined, line: number): string {
  return fileName === undefined ? `line ${line}` : `${fileName}, line ${line}`;
}

/** Drops comments and blank lines, and groups each line that ends in a backslash with the next. */
function* logicalLines(text: string): Generator<{ lines: string[]; line: number }> {
  let lines: string[] = [];
  let line = 0;
  for (const [index, natural] of text.split(/\r\n|\r|\n/).entries()) {
    const part = natural.replace(/^[ \t\f]+/, "");
    if (lines.length === 0) {
      if (/^(?:[#!]|\\?$)/.test(part)) continue;
      line = index + 1;
    }
    let backslashes = 0;
    while (part[part.length - 1 - backslashes] === "\\") backslashes++;
    const continues = backslashes % 2 === 1;
    lines.push(continues ? part.slice(0, -1) : part);
    if (continues) continue;
    yield { lines, line };
    lines = [];
  }
  if (lines.length > 0) yield { lines, line };
}

function resolveEscapes(text: string, place: string): string {
  return text.replace(/\\(?:u([0-9a-fA-F]{4})|(.))/gs, (_, hex: string | undefined, character: string) => {
    if (hex !== undefined) return String.fromCharCode(Number.parseInt(hex, 16));
    if (character !== "u") return ESCAPES[character] ?? character;
    // The text may be a password, so the error gives only the line number.
    throw invalidConfig(
      `A property has a \\u with no four hex digits after it. Write a backslash as \\\\, or use / in a path. (${place})`,
    );
  });
}
