import { KafkaError } from "../index.ts";
import { Output } from "./output.ts";

let stdout: Output | undefined;

/** Writes lines to standard output, and waits until they are taken. A reader that has left, as `head` does, is no error. */
export async function printLines(lines: Iterable<string>): Promise<void> {
  stdout ??= new Output(process.stdout);
  for (const line of lines) stdout.text(`${line}\n`);
  const result = await stdout.flush(new AbortController().signal);
  if (result instanceof Error)
    throw new KafkaError("OUTPUT_FAILED", `Cannot write to standard output: ${result.message}`);
}

/** Text from the wire or the user, made unable to start a line or drive a terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** One line for `--json`. A bigint becomes a string, as a record's offset does, since JSON's readers round large numbers. */
export function jsonLine(value: object): string {
  const json = JSON.stringify(value, (_, each: unknown) => (typeof each === "bigint" ? String(each) : each));
  // JSON.stringify leaves DEL and the C1 controls as they are.
  return json.replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
