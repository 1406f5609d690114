import { vi } from "vitest";
import { run } from "../../src/cli/commands.ts";
import { KafkaError } from "../../src/index.ts";

export interface TextResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** Runs a command with no process of its own, which is far quicker than `runCli`. Await each run before the next. */
export async function runHere(args: string[]): Promise<TextResult> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const spies = (["stdout", "stderr"] as const).map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((chunk, done?: unknown) => {
      chunks[name].push(Buffer.from(chunk));
      if (typeof done === "function") done();
      return true;
    }),
  );
  try {
    const exitCode = await run(args).catch((error) => {
      if (!(error instanceof KafkaError)) throw error;
      process.stderr.write(`kafka-wire: ${error.message}\n`);
      return 1;
    });
    return { stdout: String(Buffer.concat(chunks.stdout)), stderr: String(Buffer.concat(chunks.stderr)), exitCode };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** The lines of `--json`. */
export function objectsIn({ stdout }: TextResult) {
  return stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
