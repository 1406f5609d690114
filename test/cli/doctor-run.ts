import { expect } from "vitest";
import { runCli } from "./process.ts";

/** Runs `kafka-wire doctor --json`. Each finding that is not "ok" is a line: "check: message Fix: fix". */
export async function doctor(servers: string, ...args: string[]) {
  const { stdout, stderr, exitCode } = await runCli(["doctor", "--bootstrap-server", servers, "--json", ...args]);
  expect(stderr).toBe("");
  const findings = String(stdout)
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const linesOf = (wanted: string) =>
    findings
      .filter(({ status }) => status === wanted)
      .map(({ check, message, fix }) => `${check}: ${message}${fix ? ` Fix: ${fix}` : ""}`);
  expect(exitCode).toBe(linesOf("problem").length > 0 ? 1 : 0);
  return { problems: linesOf("problem"), warnings: linesOf("warning"), passed: linesOf("ok") };
}

export const like = (...patterns: (RegExp | string)[]) => patterns.map((pattern) => expect.stringMatching(pattern));
