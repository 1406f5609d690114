import type { Processes } from "./processes.ts";

const STYLES = ["run", "iterate", "poll"];

/** Each member has a pipeline beside it, in a process and a group of its own, which shares its faults. */
export const processesOf = (member: string) => [member, `${member}-pipeline`];

/** Members take the three reading styles in turn. A new pipeline takes the transactional id of one that has gone. */
export class Members {
  readonly #processes: Processes;
  readonly #slots = new Map<string, number>();
  #started = 0;

  constructor(processes: Processes) {
    this.#processes = processes;
  }

  join(member: string): void {
    const [, pipeline] = processesOf(member);
    let slot = 0;
    while ([...this.#slots.values()].includes(slot)) slot++;
    this.#slots.set(member, slot);
    this.#processes.start("member", member, { style: STYLES[this.#started++ % STYLES.length] });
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
