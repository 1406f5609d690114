import type { Logger } from "../common/log.ts";
import { printable } from "../common/text.ts";

export function printDiagnostic(message: string): void {
  process.stderr.write(`kafka-wire: ${message.split("\n").map(printable).join("\n")}\n`);
}

/** The clients' log lines have their own prefix, so none is added. */
const printLine = (line: string) => void process.stderr.write(`${line}\n`);

export const stderrLogger: Logger = {
  debug() {},
  info() {},
  warn: printLine,
  error: printLine,
};
