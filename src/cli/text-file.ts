import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../common/errors.ts";
import { readFileUpTo } from "../runtime/node/read-file.ts";
import { usageError } from "./flags.ts";

/** The characters that appear when text in another encoding is decoded. */
const MISREAD = /[\0\uFFFD]/;

/** Decodes UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` saves. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** For a stream: converts UTF-16 with a byte order mark to UTF-8. Any other input may be binary, and is unchanged. */
export async function* asUtf8(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let start: Buffer | undefined = Buffer.alloc(0);
  const convert = (chunk?: Buffer) => {
    try {
      return Buffer.from(decoder?.decode(chunk, { stream: chunk !== undefined }) ?? "");
    } catch {
      throw usageError("The input starts as UTF-16, but is not valid UTF-16 throughout.");
    }
  };
  for await (let chunk of input) {
    if (start) {
      chunk = start = Buffer.concat([start, chunk]);
      // A pipe may split the mark.
      if (start.length < 2 && (start[0] ?? 0xff) >= 0xfe) continue;
      const encoding = getBOMEncoding(start);
      if (encoding?.startsWith("utf-16")) decoder = new TextDecoder(encoding, { fatal: true });
      start = undefined;
    }
    yield decoder ? convert(chunk) : chunk;
  }
  yield start ?? convert();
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
