import { refuse } from "./refusal.ts";

/** The brokers, numbered from 1, and which of them run. */
export class Brokers {
  readonly ids: readonly number[];
  readonly #stopped = new Set<number>();
  #nextLeader = 0;

  constructor(count: number) {
    this.ids = Array.from({ length: count }, (_, at) => at + 1);
  }

  get running(): number[] {
    return this.ids.filter((id) => this.isRunning(id));
  }

  isRunning(id: number): boolean {
    return !this.#stopped.has(id);
  }

  setRunning(id: number, isRunning: boolean): void {
    if (isRunning) this.#stopped.delete(id);
    else this.#stopped.add(id);
  }

  /** The replicas of new partitions. Kafka starts at a random broker; this takes turns, so that a test can repeat. */
  place(partitions: number, replicationFactor: number): number[][] {
    const { ids, running } = this;
    if (replicationFactor > ids.length || running.length === 0) {
      const message = `The replication factor of ${replicationFactor} cannot be reached with ${ids.length} broker(s).`;
      refuse("INVALID_REPLICATION_FACTOR", message);
    }
    const stopped = ids.filter((id) => !this.isRunning(id));
    return Array.from({ length: partitions }, () => {
      const first = this.#nextLeader++ % running.length;
      return [...running.slice(first), ...running.slice(0, first), ...stopped].slice(0, replicationFactor);
    });
  }

  /** Checks replicas that a client has chosen. */
  checkAssignment(replicas: readonly number[], replicationFactor: number): void {
    const invalid = (reason: string) => refuse("INVALID_REPLICA_ASSIGNMENT", `The assignment ${reason}.`);
    if (replicas.length === 0) invalid("has an empty list of replicas");
    for (const id of replicas) if (!this.ids.includes(id)) invalid(`has broker ${id}, which is not registered`);
    if (new Set(replicas).size < replicas.length) invalid("has a broker more than once in one partition");
    if (replicas.length !== replicationFactor) invalid("has partitions with different numbers of replicas");
    if (!replicas.some((id) => this.isRunning(id))) invalid("has a partition whose brokers are all stopped");
  }
}
