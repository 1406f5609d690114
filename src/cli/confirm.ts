import { createInterface } from "node:readline";
import { usageError } from "./flags.ts";
import { type Line, textOf } from "./report.ts";

/** Asks at the terminal. The question goes to standard error, so that it is seen even if the output is redirected. */
export async function confirm(question: readonly Line[]): Promise<boolean> {
  if (!process.stdin.isTTY) throw usageError("There is no terminal to ask on. Add --force to go ahead without asking.");
  process.stderr.write(`${question.map(textOf).join("\n")} (y/n)\n`);
  const lines = createInterface(process.stdin);
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(?:es)?$/i.test(value.trim());
}
