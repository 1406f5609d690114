import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

/** Runs a file of examples/ as a user would. It imports the built package, so dist must be up to date. */
export function startExample(file: string, args: string[], env: Record<string, string> = {}) {
  const path = fileURLToPath(new URL(`../../examples/${file}`, import.meta.url));
  const loader = file.endsWith(".ts") ? ["--import", "tsx"] : [];
  return startNode(file, [...loader, path, ...args], env);
}

/** Runs Node until the test ends. `program` names it in errors. */
export function startNode(program: string, args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const exited = once(child, "close").then(([exitCode]) => ({ ...output, exitCode }));
  return {
    child,
    exited,
    /** Waits until what it has printed passes the check. */
    async until(check: (stdout: string) => unknown) {
      while (!check(output.stdout)) {
        const result = await Promise.race([once(child.stdout, "data"), exited]);
        if ("exitCode" in result) throw new Error(`${program} ended early:\n${result.stdout}${result.stderr}`);
      }
    },
    stop(signal: NodeJS.Signals) {
      child.kill(signal);
      return exited;
    },
  };
}

/** The groups of every match. */
export const matches = (text: string, pattern: RegExp) => Array.from(text.matchAll(pattern), (match) => match.slice(1));
