import { inMicrotask } from "../../../common/time/microtask.ts";
import type { PartitionState } from "../../partition/partition-state.ts";
import { HandlerScope } from "../handler-scope.ts";
import type { DeliveryParts } from "../job.ts";
import { Orphans } from "../orphans.ts";
import type { Work } from "../poll-loop.ts";
import type { Task } from "./task.ts";

/** One attempt at a task: the deserializers, the handler, and whatever follows a failure. */
export interface Call {
  readonly task: Task;
  /** Its own, since a runtime warns when many handlers listen to one signal. */
  readonly scope: HandlerScope;
  /** The handler has all of `max.poll.interval.ms`, so this is set again after a deserializer that had to wait. */
  workingSince: number;
  /** Where `RunningCalls` has it. */
  index: number;
}

/** The calls that take a slot of an unordered run, and which of them a rebalance must wait for. */
export class RunningCalls {
  readonly #concurrency: number;
  /** In no order. Not a Set: the tables that one discards would keep finished records alive until a full collection. */
  readonly #calls: Call[] = [];
  readonly #counts = new Map<PartitionState, number>();
  /** The hung ones keep their key, and are not among `#calls`. */
  readonly #orphans: Orphans<Task, Call>;

  constructor(parts: DeliveryParts, concurrency: number) {
    this.#concurrency = concurrency;
    this.#orphans = new Orphans(parts, concurrency, (call) => this.#removeFromCalls(call));
  }

  get size(): number {
    return this.#calls.length + this.#orphans.hung.size;
  }

  get isFull(): boolean {
    return this.size >= this.#concurrency;
  }

  isBusy(states: readonly PartitionState[]): boolean {
    return this.#orphans.isAnyAwaited || states.some((state) => this.#counts.has(state));
  }

  slowest(): Work | undefined {
    if (this.#calls.length === 0) return undefined;
    const call = this.#calls.reduce((oldest, each) => (each.workingSince < oldest.workingSince ? each : oldest));
    return {
      workingSince: call.workingSince,
      describe: () => `offset ${call.task.original.offset} of ${call.task.state.name}`,
    };
  }

  /** By the partition's name, since one that is assigned again has a new state. */
  keysOf(name: string): string[] {
    return this.#all.flatMap(({ task }) => (task.state.name === name ? (task.key ?? []) : []));
  }

  add(task: Task, now: number): Call {
    const call = { task, scope: new HandlerScope(task.state.name), workingSince: now, index: this.#calls.length };
    this.#calls.push(call);
    this.#counts.set(task.state, (this.#counts.get(task.state) ?? 0) + 1);
    return call;
  }

  delete(call: Call): void {
    if (this.#calls[call.index] === call) this.#removeFromCalls(call);
    if (!call.task.state.isOwned) this.#orphans.delete(call.task, call);
  }

  /** Tells the handlers of a partition that is being revoked, or is lost. */
  followOwnership(state: PartitionState): void {
    if (state.ownership === "active" || !this.#counts.has(state)) return;
    const calls = this.#calls.filter(({ task }) => task.state === state);
    if (!state.isOwned) for (const call of calls) this.#orphans.add(call.task, call);
    // Not inside the transition, since listeners on the handler's signals are the caller's code.
    inMicrotask(() => {
      for (const { scope } of calls) state.isOwned ? scope.stop() : scope.abandon();
    });
  }

  stop(): void {
    for (const { scope } of this.#all) scope.stop();
  }

  abandon(): void {
    this.#orphans.close();
    for (const { scope } of this.#all) scope.abandon();
  }

  get #all(): Call[] {
    return [...this.#calls, ...this.#orphans.hung.values()];
  }

  #removeFromCalls(call: Call): void {
    const last = this.#calls.pop() as Call;
    last.index = call.index;
    if (last !== call) this.#calls[last.index] = last;
    const { state } = call.task;
    const count = (this.#counts.get(state) as number) - 1;
    if (count > 0) this.#counts.set(state, count);
    else this.#counts.delete(state);
  }
}
