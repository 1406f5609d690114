import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const SCRIPT = fileURLToPath(new URL("./janitor-process.mjs", import.meta.url));

/**
 * Kills processes and deletes a directory once this process ends, however it ends. No signal handler can do that
 * after SIGKILL, but a child that waits for the end of its input can.
 */
export class Janitor {
  readonly #process;
  readonly #done: Promise<unknown>;
  readonly #exits: Promise<unknown>[] = [];

  constructor(directory?: string) {
    // Detached, so that Ctrl-C does not reach it.
    this.#process = spawn(process.execPath, directory ? [SCRIPT, directory] : [SCRIPT], {
      detached: true,
      env: { ...process.env, NODE_OPTIONS: "" },
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.#done = once(this.#process, "exit");
  }

  watch<Child extends ChildProcess>(child: Child): Child {
    if (child.pid === undefined) return child;
    if (!this.#tell(`+${child.pid}`)) child.kill("SIGKILL");
    // The system may give a dead child's pid to a stranger.
    this.#exits.push(once(child, "exit").then(() => this.#tell(`-${child.pid}`)));
    return child;
  }

  /** Cleans up now. */
  async sweep(): Promise<void> {
    this.#process.stdin.end();
    await Promise.all([this.#done, ...this.#exits]);
  }

  #tell(line: string): boolean {
    const { stdin } = this.#process;
    if (stdin.writable) stdin.write(`${line}\n`);
    return stdin.writable;
  }
}
