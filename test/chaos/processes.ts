import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Janitor } from "../../tools/kafka/janitor.ts";
import type { History } from "./history.mjs";

/** A pipeline first sees its transaction through, and a service its dead letters, whatever faults are going on. */
const EXIT_WITHIN_MS = { writer: 15_000, member: 15_000, worker: 20_000, service: 30_000, pipeline: 30_000 };
type Role = keyof typeof EXIT_WITHIN_MS;

/** The processes that run clients, by name. */
export class Processes {
  readonly #history: History;
  readonly #setup: object;
  readonly #janitor = new Janitor();
  readonly #running = new Map<string, { role: Role; child: ChildProcess; exited: Promise<void> }>();

  constructor(history: History, setup: object) {
    this.#history = history;
    this.#setup = setup;
  }

  start(role: Role, member: string, own: object = {}): void {
    const script = fileURLToPath(new URL(`./${role}-process.mjs`, import.meta.url));
    const args = [script, JSON.stringify({ ...this.#setup, ...own, member })];
    const child = this.#janitor.watch(spawn(process.execPath, args, { stdio: ["pipe", "ignore", "pipe"] }));
    // A process that has crashed is reported by its exit.
    child.stdin.on("error", () => {});
    const exited = Promise.all([text(child.stderr), once(child, "exit")]).then(([stderr, [code, signal]]) => {
      this.#running.delete(member);
      this.#history.add("exited", { member, code, signal, stderr });
    });
    this.#history.add("started", { member, ...own });
    this.#running.set(member, { role, child, exited });
  }

  /** A process that does not exit by itself is killed, with no "killed" event to excuse it. */
  async leave(member: string): Promise<void> {
    const running = this.#running.get(member);
    if (!running) return;
    running.child.stdin.end();
    const timer = setTimeout(() => this.signal(member, "SIGKILL"), EXIT_WITHIN_MS[running.role]);
    await running.exited;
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
