import { Readable } from "node:stream";
import { vi } from "vitest";
import { run } from "../../src/cli/commands.ts";
import { printDiagnostic } from "../../src/cli/stderr.ts";
import { KafkaError } from "../../src/index.ts";
import type { CliResult } from "./process.ts";

export interface TextResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

const SIGNALS = ["SIGINT", "SIGTERM"] as const;
let previous: Promise<unknown> = Promise.resolve();

/** Like `runCli`, but with no process of its own, which is far quicker. Runs take turns, since they share the streams. */
export function runCliHere(args: string[], input: Uint8Array | string = ""): Promise<CliResult> {
  const result = previous.then(() => capturing(args, input));
  previous = result.catch(() => {});
  return result;
}

export async function runHere(args: string[]): Promise<TextResult> {
  const { stdout, ...rest } = await runCliHere(args);
  return { stdout: String(stdout), ...rest };
}

async function capturing(args: string[], input: Uint8Array | string): Promise<CliResult> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const collect = (name: keyof typeof chunks) => (chunk, done?: unknown) => {
    chunks[name].push(Buffer.from(chunk));
    if (typeof done === "function") done();
    return true;
  };
  const stdin = Readable.from([Buffer.from(input as string)], { objectMode: false });
  const spies = [
    vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as never),
    vi.spyOn(process.stdout, "write").mockImplementation(collect("stdout")),
    vi.spyOn(process.stderr, "write").mockImplementation(collect("stderr")),
    vi.spyOn(console, "log").mockImplementation((line) => collect("stdout")(`${line}\n`)),
    vi.spyOn(console, "error").mockImplementation((line) => collect("stderr")(`${line}\n`)),
  ];
  // `consume` and `produce` leave listeners behind, as a process that is about to end may.
  const emitters = [...SIGNALS.map((signal) => [process, signal]), [process.stdout, "error"]] as [
    NodeJS.EventEmitter,
    string,
  ][];
  const listeners = new Set(emitters.flatMap(([emitter, event]) => emitter.listeners(event)));
  try {
    const exitCode = await run(args).catch((error) => {
      if (!(error instanceof KafkaError)) throw error;
      printDiagnostic(error.message);
      return 1;
    });
    return { stdout: Buffer.concat(chunks.stdout), stderr: String(Buffer.concat(chunks.stderr)), exitCode };
  } finally {
    for (const spy of spies) spy.mockRestore();
    for (const [emitter, event] of emitters) {
      for (const listener of emitter.listeners(event))
        if (!listeners.has(listener)) emitter.off(event, listener as () => void);
    }
  }
}

/** The lines of `--json`. */
export function objectsIn({ stdout }: TextResult) {
  return stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
