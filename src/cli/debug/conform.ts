import { didYouMean } from "../../common/nearest.ts";
import { printable } from "../../common/text.ts";
import { SUITES } from "../../debug/conformance/cases.ts";
import { differencesOf } from "../../debug/conformance/differences.ts";
import { Program } from "../../debug/conformance/program.ts";
import { defineCommand } from "../command.ts";
import { type Flag, parseInt32, usageError } from "../flags.ts";
import { printLines } from "../print.ts";

const FLAGS = {
  only: { value: "suite", repeats: true, help: Object.keys(SUITES).join(", ") },
  match: { value: "text", help: "Only the cases whose names contain this, such as Fetch" },
  timeout: { value: "ms", help: "How long the program may take over an answer; 10000 by default" },
} as const satisfies Record<string, Flag>;

const FOOTER = `The program reads a question a line from standard input, and writes an answer a line, both in JSON.
docs/bindings.md lists them.

Example:
  kafka-wire conform --only apis --match Heartbeat -- python3 conform.py schema.json`;

/** The most failures shown per suite. One bug can fail hundreds of cases. */
const SHOWN_FAILURES = 5;

export const conform = defineCommand(
  { usage: "conform [flags] -- <command> [arguments]", flags: FLAGS, operands: Infinity, footer: FOOTER },
  async ({ only = Object.keys(SUITES), match = "", timeout = "10000" }, command) => {
    const suites = only.flatMap((list) => list.split(",")).map(parseSuite);
    if (!command[0]) throw usageError("Give the program to test: kafka-wire conform -- <command>.");
    const program = new Program(command, parseInt32("--timeout", timeout, 1));
    const total = { passed: 0, failed: 0, skipped: 0 };
    try {
      for (const [suite, cases] of suites) {
        const tally = { passed: 0, failed: 0, skipped: 0 };
        for (const each of cases()) {
          if (!each.name.toLowerCase().includes(match.toLowerCase())) continue;
          const answer = await program.ask(each.question, each.name);
          const faults = answer.unsupported ? undefined : differencesOf(each, answer);
          const outcome = !faults ? "skipped" : faults.length > 0 ? "failed" : "passed";
          tally[outcome]++;
          total[outcome]++;
          if (!faults?.length || tally.failed > SHOWN_FAILURES) continue;
          await printLines(
            [`FAIL ${each.question.op} ${each.name}`, ...faults.map((line) => `  ${line}`)].map(printable),
          );
        }
        await printLines([`${suite.padEnd(18)} ${describe(tally)}`]);
      }
    } finally {
      program.stop();
    }
    await printLines([describe(total)]);
    return total.failed === 0 && total.passed > 0 ? 0 : 1;
  },
);

function parseSuite(typed: string) {
  const suite = Object.entries(SUITES).find(([name]) => name === typed.trim().toLowerCase());
  if (!suite)
    throw usageError(
      `There is no suite "${typed}".${didYouMean(typed, Object.keys(SUITES), String) || " See --help."}`,
    );
  return suite;
}

function describe({ passed, failed, skipped }: Record<string, number>): string {
  return `${passed} passed, ${failed} failed, ${skipped} skipped`;
}
