import { unicodeEscape } from "../common/text.ts";
import { Output, outputFailed } from "./output.ts";

const NEVER = new AbortController().signal;
let stdout: Output | undefined;

/** Writes to standard output, with backpressure. Returns false if the reader has closed the pipe, as `head` does. */
export async function print(pieces: Iterable<string>): Promise<boolean> {
  stdout ??= new Output(process.stdout);
  for (const piece of pieces) {
    stdout.text(piece);
    if (stdout.full && !(await flush(stdout))) return false;
  }
  return flush(stdout);
}

export async function printLines(lines: Iterable<string>): Promise<void> {
  await print(Array.from(lines, (line) => `${line}\n`));
}

/** One line for `--json`. A bigint becomes a string, because JSON readers round large numbers. */
export function jsonLine(value: unknown): string {
  return printableJson(JSON.stringify(value, (_, each: unknown) => (typeof each === "bigint" ? String(each) : each)));
}

/** Escapes DEL, the C1 controls and the bidirectional controls, which `JSON.stringify` leaves unescaped. */
export function printableJson(json: string): string {
  return json.replace(/[\p{Cc}\p{Bidi_Control}]/gu, unicodeEscape);
}

async function flush(output: Output): Promise<boolean> {
  const result = await output.flush(NEVER);
  if (result instanceof Error) throw outputFailed(result);
  return result === "written";
}
