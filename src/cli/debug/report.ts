import { lstatSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { counted, printable } from "../../common/text.ts";
import { openPrivately } from "../../debug/file/open.ts";
import { analyse } from "../../debug/report/analysis.ts";
import { pageOf } from "../../debug/report/page.ts";
import { showTime } from "../../debug/text/values.ts";
import { defineCommand } from "../command.ts";
import { type Flag, usageError } from "../flags.ts";
import { printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import { fileOf } from "./serving.ts";

const FLAGS = {
  output: { value: "file", help: "The page to write; report.html by default" },
} as const satisfies Record<string, Flag>;

const FOOTER = `The first findings are printed too. The page holds records: to share it, record with --redact.

Example:
  kafka-wire report billing.pcapng --output report.html`;

const PRINTED_FINDINGS = 20;

export const report = defineCommand(
  { usage: "report <file> [--output report.html]", flags: FLAGS, operands: 1, footer: FOOTER },
  async ({ output = "report.html" }, operands) => {
    const path = fileOf(operands, "report");
    const analysis = await analyse(path);
    const { findings, notices, frames, failure } = analysis;
    notices.forEach(printDiagnostic);
    if (frames === 0) throw usageError(`${path} holds no Kafka frames.`);
    try {
      if (isSameFile(path, output)) throw new Error("it is the capture itself");
      const page = pageOf(basename(path), analysis);
      // A page can be made again, so it is replaced. Any other file may be a capture, and is kept.
      if (/\.html?$/i.test(output) && lstatSync(output, { throwIfNoEntry: false })?.isFile()) rmSync(output);
      const { file, notice } = openPrivately(output);
      if (notice) printDiagnostic(notice);
      writeFileSync(file, page);
    } catch (error) {
      throw new KafkaError("OUTPUT_FAILED", `Cannot write ${output}: ${messageOf(error)}.`);
    }
    const lines = findings
      .slice(0, PRINTED_FINDINGS)
      .map(({ severity, time, title, detail }) => `${severity.padEnd(7)}  ${showTime(time)}  ${title}. ${detail}`);
    await printLines([...lines, `Wrote ${output}, with ${counted(findings.length, "finding")}.`].map(printable));
    if (failure !== undefined) throw failure;
    return 0;
  },
);

function isSameFile(...paths: string[]): boolean {
  const [one, other] = paths.map((path) => statSync(path, { throwIfNoEntry: false }));
  return one !== undefined && one.ino === other?.ino && one.dev === other.dev;
}
