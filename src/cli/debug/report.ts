import { lstatSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { counted, printable } from "../../common/text.ts";
import { openPrivately } from "../../debug/file/open.ts";
import { CUT_OFF } from "../../debug/read-capture.ts";
import { type Analysis, analyse } from "../../debug/report/analysis.ts";
import { type Finding, SEVERITIES } from "../../debug/report/finding.ts";
import { pageOf } from "../../debug/report/page.ts";
import { showTime } from "../../debug/text/values.ts";
import { defineCommand } from "../command.ts";
import { type Flag, usageError } from "../flags.ts";
import { jsonLine, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import { fileOf, isSameFile } from "./serving.ts";

const FLAGS = {
  output: { value: "file", help: "The page to write; report.html by default, and none with --json" },
  json: { help: "Print every finding as one line of JSON" },
  "fail-on": { value: "severity", help: "Exit with 2 if a finding is this bad or worse: problem, warning or note" },
} as const satisfies Record<string, Flag>;

const FOOTER = `The first findings are printed too. The page holds records: to share it, make it from the output of "kafka-wire redact".

Examples:
  kafka-wire report billing.pcapng --output report.html
  kafka-wire report billing.pcapng --json --fail-on problem`;

const PRINTED_FINDINGS = 20;
/** Not 1, which says that the command itself failed. */
const FOUND = 2;

export const report = defineCommand(
  { usage: "report <file> [--output report.html]", flags: FLAGS, operands: 1, footer: FOOTER },
  async ({ json, output = json ? undefined : "report.html", "fail-on": failOn }, operands) => {
    const path = fileOf(operands, "report");
    const failing = failOn === undefined ? [] : severitiesFrom(failOn);
    const analysis = await analyse(path);
    const { findings, notices, frames, failure } = analysis;
    notices.forEach(printDiagnostic);
    if (frames === 0) throw usageError(`${path} holds no Kafka frames.`);
    if (output !== undefined) writePage(path, output, analysis);
    const lines = findings
      .slice(0, PRINTED_FINDINGS)
      .map(({ severity, time, title, detail }) => `${severity.padEnd(7)}  ${showTime(time)}  ${title}. ${detail}`);
    lines.push(`Wrote ${output}, with ${counted(findings.length, "finding")}.`);
    await printLines(json ? findings.map(jsonOf) : lines.map(printable));
    if (failure !== undefined) throw failure;
    if (findings.some(({ severity }) => failing.includes(severity))) return FOUND;
    if (failOn !== undefined && notices.includes(CUT_OFF))
      throw new KafkaError("MALFORMED_CAPTURE", `--fail-on cannot pass ${path}, since its end is missing.`);
    return 0;
  },
);

/** That severity, and the worse ones. */
function severitiesFrom(typed: string): string[] {
  const at = (SEVERITIES as readonly string[]).indexOf(typed.trim().toLowerCase());
  if (at < 0) throw usageError("--fail-on takes problem, warning or note.");
  return SEVERITIES.slice(0, at + 1);
}

function jsonOf({ severity, kind, time, count, title, detail }: Finding): string {
  return jsonLine({ severity, kind, time: Math.round(time * 1000) / 1000, count, title, detail });
}

function writePage(path: string, output: string, analysis: Analysis): void {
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
}
