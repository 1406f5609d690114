import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../common/errors.ts";
import { readFileUpTo } from "../runtime/node/read-file.ts";
import { usageError } from "./flags.ts";

/** The characters that appear when text in another encoding is decoded. */
const MISREAD = /[\0\uFFFD]/;

/** Decodes UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` saves. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/**
 * Reads a text file. Another encoding would give wrong values that look right, so it is rejected, except in lines that
 * `comment` matches.
 */
export function readTextFile(path: string, comment: RegExp, maxBytes?: number): string {
  try {
    const text = decodeText(readFileUpTo(path, maxBytes));
    const lines = MISREAD.test(text) ? text.split(/\r\n?|\n/) : [];
    // In a properties file, a line after a trailing backslash continues the value and is not a comment.
    const isComment = (line: string, at: number) => comment.test(line) && !lines[at - 1]?.endsWith("\\");
    const bad = lines.findIndex((line, at) => MISREAD.test(line) && (line.includes("\0") || !isComment(line, at)));
    if (bad >= 0) throw new Error(`line ${bad + 1} is not UTF-8; save the file as that.`);
    return text;
  } catch (error) {
    throw usageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
