import { readFileSync } from "node:fs";
import { messageOf } from "../common/errors.ts";
import { usageError } from "./flags.ts";

/** The characters that appear when UTF-16, or non-ASCII Latin-1, is decoded as UTF-8. */
const MISREAD = /[\0\uFFFD]/;

/**
 * Reads a UTF-8 file and passes its text to `parse`. Another encoding would give wrong values that look right, so it is
 * rejected, except in lines that `comment` matches.
 */
export function parseTextFile<T>(path: string, comment: RegExp, parse: (text: string) => T): T {
  try {
    const text = readFileSync(path, "utf8");
    const lines = MISREAD.test(text) ? text.split(/\r\n?|\n/) : [];
    // In a properties file, a line after a trailing backslash continues the value and is not a comment.
    const isComment = (line: string, at: number) => comment.test(line) && !lines[at - 1]?.endsWith("\\");
    const bad = lines.findIndex((line, at) => MISREAD.test(line) && (line.includes("\0") || !isComment(line, at)));
    if (bad >= 0) throw new Error(`line ${bad + 1} is not UTF-8; save the file as that.`);
    return parse(text);
  } catch (error) {
    throw usageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
