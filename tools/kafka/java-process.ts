import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { ClusterNode } from "./backend.ts";
import type { Janitor } from "./janitor.ts";
import type { Properties } from "./plan.ts";

/** Without perf data, a killed JVM leaves no file in the system's temporary directory. */
export const JAVA_FLAGS = ["-XX:-UsePerfData", "-Xmx1g"];

/** A Java program that can be started again, with its output and temporary files in one directory. */
export class JavaProcess implements ClusterNode {
  readonly #janitor: Janitor;
  readonly #logFile: string;
  readonly #args: string[];
  #child: ChildProcess | undefined;
  #exit: Promise<unknown> = Promise.resolve();

  constructor(janitor: Janitor, directory: string, classpath: string, args: string[]) {
    this.#janitor = janitor;
    this.#logFile = join(directory, "output.log");
    this.#args = [...JAVA_FLAGS, `-Djava.io.tmpdir=${directory}`, "-cp", classpath, ...args];
  }

  async start(overrides: Properties = {}): Promise<void> {
    if (await this.isRunning()) throw new Error("This broker is already running.");
    const args = [...this.#args, ...Object.entries(overrides).flatMap((entry) => ["--override", entry.join("=")])];
    const log = openSync(this.#logFile, "w");
    // Detached, so that after Ctrl-C the broker is still there for clients that close in good order.
    const child = this.#janitor.watch(spawn("java", args, { detached: true, stdio: ["ignore", log, log] }));
    closeSync(log);
    this.#child = child;
    this.#exit = new Promise((resolve) => child.once("close", resolve));
    await once(child, "spawn");
  }

  /** Runs the program to its end. */
  async run(): Promise<void> {
    await this.start();
    await this.#exit;
    if (this.#child?.exitCode !== 0) throw new Error(`java ${this.#args.join(" ")} failed:\n${await this.log()}`);
  }

  async end(signal: "SIGTERM" | "SIGKILL"): Promise<void> {
    this.#child?.kill(signal);
    // A frozen process would never act on SIGTERM.
    if (process.platform !== "win32") await this.thaw();
    await this.#exit;
  }

  async freeze(): Promise<void> {
    if (!this.#child?.kill("SIGSTOP")) return;
    // On a busy machine, the JVM's other threads go on serving until one of them is scheduled to take the signal.
    const args = ["-o", "stat=", "-p", String(this.#child.pid)];
    while (!(await promisify(execFile)("ps", args)).stdout.trim().startsWith("T"));
  }

  async thaw(): Promise<void> {
    this.#child?.kill("SIGCONT");
  }

  async isRunning(): Promise<boolean> {
    return this.#child?.exitCode === null && this.#child.signalCode === null;
  }

  log(): Promise<string> {
    return readFile(this.#logFile, "utf8");
  }
}
