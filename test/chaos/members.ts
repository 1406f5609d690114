import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Janitor } from "../cluster/janitor.ts";
import type { History } from "./history.mjs";

const SCRIPT = fileURLToPath(new URL("./member-process.mjs", import.meta.url));
const STYLES = ["run", "iterate", "poll"];
/** A member gives `close` 10 s. */
const EXIT_WITHIN_MS = 15_000;

/** The consumers' processes. They take the three reading styles in turn. */
export class Members {
  readonly #history: History;
  readonly #setup: object;
  readonly #janitor = new Janitor();
  readonly #running = new Map<string, { child: ChildProcess; exited: Promise<void> }>();
  #started = 0;

  constructor(history: History, setup: object) {
    this.#history = history;
    this.#setup = setup;
  }

  join(member: string): void {
    const style = STYLES[this.#started++ % STYLES.length];
    const args = [SCRIPT, JSON.stringify({ ...this.#setup, member, style })];
    const child = this.#janitor.watch(spawn(process.execPath, args, { stdio: ["pipe", "ignore", "pipe"] }));
    // A member that has crashed is reported by its exit.
    child.stdin.on("error", () => {});
    const exited = Promise.all([text(child.stderr), once(child, "exit")]).then(([stderr, [code, signal]]) => {
      this.#running.delete(member);
      this.#history.add("exited", { member, code, signal, stderr });
    });
    this.#history.add("started", { member, style });
    this.#running.set(member, { child, exited });
  }

  /** A member that does not exit by itself is killed, with no "killed" event to excuse it. */
  async leave(member: string): Promise<void> {
    const running = this.#running.get(member);
    running?.child.stdin.end();
    const timer = setTimeout(() => this.signal(member, "SIGKILL"), EXIT_WITHIN_MS);
    await running?.exited;
    clearTimeout(timer);
  }

  async kill(member: string): Promise<void> {
    this.#history.add("killed", { member });
    this.signal(member, "SIGKILL");
    await this.#running.get(member)?.exited;
  }

  signal(member: string, signal: NodeJS.Signals): void {
    this.#running.get(member)?.child.kill(signal);
  }

  async leaveAll(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((member) => this.leave(member)));
    await this.#janitor.sweep();
  }
}
