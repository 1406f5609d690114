import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

const MAIN = fileURLToPath(new URL("../../src/cli/main.ts", import.meta.url));
export const COMMAND = [process.execPath, "--import", "tsx", MAIN];

export interface CliResult {
  stdout: Buffer;
  stderr: string;
  exitCode: number | null;
}

/** Starts `kafka-wire` in a process of its own, since signals, pipes and exit statuses are what is tested. */
export function startCli(args: string[]) {
  const child = spawn(COMMAND[0], [...COMMAND.slice(1), ...args]);
  // A command that ends without reading its input says why on stderr; the broken pipe adds nothing.
  child.stdin.on("error", () => {});
  onTestFinished(() => void child.kill("SIGKILL"));
  const stdout: Buffer[] = [];
  let stderr = "";
  child.stdout.on("data", (chunk) => stdout.push(chunk));
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const exited: Promise<CliResult> = once(child, "close").then(() => ({
    stdout: Buffer.concat(stdout),
    stderr,
    exitCode: child.exitCode,
  }));
  return {
    child,
    exited,
    /** The address in the line by which `capture` and `replay` say that they are ready. */
    async listening(): Promise<string> {
      while (!/^listening on \S+\n/m.test(stderr)) {
        const result = await Promise.race([once(child.stderr, "data"), exited]);
        if ("stderr" in result) throw new Error(`It ended before it listened: ${stderr}`);
      }
      return /^listening on (\S+)/m.exec(stderr)[1];
    },
    async printed(text: string): Promise<void> {
      while (!Buffer.concat(stdout).includes(text)) {
        const result = await Promise.race([once(child.stdout, "data"), exited]);
        if ("stderr" in result) throw new Error(`It ended before it printed "${text}": ${stderr}`);
      }
    },
  };
}

export function runCli(args: string[], input: Uint8Array | string = ""): Promise<CliResult> {
  const cli = startCli(args);
  cli.child.stdin.end(input);
  return cli.exited;
}
