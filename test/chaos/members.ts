import type { Processes } from "./processes.ts";

/** For each kind of group, the process that its members run, and the ways to read that they take in turn. */
export const GROUPS = {
  plain: { role: "member", ways: [{ style: "run" }, { style: "iterate" }, { style: "poll" }] },
  services: {
    role: "service",
    ways: [
      { style: "run", order: "key" },
      { style: "run", order: "key" },
      { style: "run", order: "none" },
      { style: "runBatches", order: "partition" },
    ],
  },
  workers: { role: "worker", ways: [{ style: "run" }, { style: "iterate" }, { style: "poll" }, { style: "run" }] },
} as const;

/** Each member has a pipeline beside it, in a process and a group of its own, which shares its faults. */
export const processesOf = (member: string) => [member, `${member}-pipeline`];

/** A new pipeline takes the transactional id of one that has gone. */
export class Members {
  readonly #processes: Processes;
  readonly #group: (typeof GROUPS)[keyof typeof GROUPS];
  readonly #slots = new Map<string, number>();
  #started = 0;

  constructor(processes: Processes, group: keyof typeof GROUPS) {
    this.#processes = processes;
    this.#group = GROUPS[group];
  }

  join(member: string): void {
    const [, pipeline] = processesOf(member);
    let slot = 0;
    while ([...this.#slots.values()].includes(slot)) slot++;
    this.#slots.set(member, slot);
    const { role, ways } = this.#group;
    this.#processes.start(role, member, ways[this.#started++ % ways.length]);
    this.#processes.start("pipeline", pipeline, { slot });
  }

  leave(member: string): Promise<unknown> {
    this.#slots.delete(member);
    return Promise.all(processesOf(member).map((name) => this.#processes.leave(name)));
  }

  kill(member: string): Promise<unknown> {
    this.#slots.delete(member);
    return Promise.all(processesOf(member).map((name) => this.#processes.kill(name)));
  }

  signal(member: string, signal: NodeJS.Signals): void {
    for (const name of processesOf(member)) this.#processes.signal(name, signal);
  }
}
