import type { Logger } from "../common/log.ts";
import { printable } from "../common/text.ts";

const ERASE_LINE = "\x1b[K";
let hasStatusLine = false;

/** For a terminal: shows a line that the next one replaces. Empty text removes it. */
export function setStatusLine(text: string): void {
  if (text === "" && !hasStatusLine) return;
  hasStatusLine = text !== "";
  // A line that wrapped could not be erased.
  process.stderr.write(`${text.slice(0, (process.stderr.columns || 80) - 1)}${ERASE_LINE}\r`);
}

function printLine(line: string): void {
  setStatusLine("");
  process.stderr.write(`${line}\n`);
}

export function printDiagnostic(message: string): void {
  printLine(`kafka-wire: ${message.split("\n").map(printable).join("\n")}`);
}

/** The clients' log lines have their own prefix, so none is added. */
export const stderrLogger: Logger = {
  debug() {},
  info() {},
  warn: printLine,
  error: printLine,
};
