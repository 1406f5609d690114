import { readFileSync } from "node:fs";
import { messageOf } from "../common/errors.ts";
import { usageError } from "./flags.ts";

/** What is left of UTF-16, or of Latin-1's letters, when it is read as UTF-8. */
const MISREAD = /[\0\uFFFD]/;

/**
 * Reads a UTF-8 file that a flag names, and gives it to `parse`. In another encoding it would give values that look
 * right and are not, so that is refused, but for the lines that `comment` matches.
 */
export function parseTextFile<T>(path: string, comment: RegExp, parse: (text: string) => T): T {
  try {
    const text = readFileSync(path, "utf8");
    const lines = MISREAD.test(text) ? text.split(/\r\n?|\n/) : [];
    // After a backslash, a line of a properties file goes on with the value.
    const isComment = (line: string, at: number) => comment.test(line) && !lines[at - 1]?.endsWith("\\");
    const bad = lines.findIndex((line, at) => MISREAD.test(line) && (line.includes("\0") || !isComment(line, at)));
    if (bad >= 0) throw new Error(`line ${bad + 1} is not UTF-8; save the file as that.`);
    return parse(text);
  } catch (error) {
    throw usageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
