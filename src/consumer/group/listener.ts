import { invalidArgument } from "../../cluster/arguments.ts";
import { keepStack } from "../../common/caller-stack.ts";
import type { AsyncScope, Platform } from "../../common/context.ts";
import { checkFields } from "../../common/fields.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";

/** Told when partitions change hands. Each may be async, and may call the consumer. What it throws rejects the read. */
export interface RebalanceListener {
  /** With the partitions added, even if there are none. They are not read until this returns, so it can seek. */
  onPartitionsAssigned?(partitions: TopicPartition[]): unknown;
  /** Before the partitions go to another member: the last chance to commit them. */
  onPartitionsRevoked?(partitions: TopicPartition[]): unknown;
  /** After the group has taken them; it is too late to commit. Without this, `onPartitionsRevoked` is called. */
  onPartitionsLost?(partitions: TopicPartition[]): unknown;
}

const METHODS = ["onPartitionsAssigned", "onPartitionsRevoked", "onPartitionsLost"] as const;

/** A listener may have state and helpers of its own. Any other field is a mistake if it has none of the methods. */
export function checkListener(listener: RebalanceListener): void {
  if (typeof listener !== "object" || listener === null)
    throw invalidArgument("A rebalance listener must be an object.");
  const given = METHODS.filter((method) => listener[method] != null);
  const wrong = given.find((method) => typeof listener[method] !== "function");
  if (wrong) throw invalidArgument(`A rebalance listener's ${wrong} must be a function.`);
  if ("fromBeginning" in listener && given.length === 0)
    throw invalidArgument('subscribe has no option "fromBeginning". Set "auto.offset.reset" to "earliest".');
  const names = [...Object.keys(listener), ...Object.getOwnPropertyNames(Object.getPrototypeOf(listener) ?? {})];
  const suspects = names.filter((name) => /^on_?(partit|assign|revo|lost)/i.test(name));
  const checked = given.length > 0 || suspects.length > 0 ? suspects : Object.keys(listener);
  checkFields(Object.fromEntries(checked.map((name) => [name, true])), METHODS, "A rebalance listener");
}

/** Keeps track of the listener's running calls, since some of the consumer's methods act differently inside one. */
export class ListenerCalls {
  readonly #platform: Platform;
  #runningCount = 0;
  /** The calls that `unsubscribe` or `close` is waiting for. */
  readonly #awaited = new Set<{ readonly scope: AsyncScope<true> | undefined }>();

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  get isRunning(): boolean {
    return this.#runningCount > 0;
  }

  /** Whether the running code is a listener that leaving waits for. If the runtime cannot tell, it may be. */
  get isAwaitedByLeave(): boolean {
    return [...this.#awaited].some(({ scope }) => !scope || scope.current());
  }

  async run(call: () => unknown, isLeaving: boolean): Promise<void> {
    const awaited = { scope: isLeaving ? this.#platform.asyncScope?.<true>() : undefined };
    if (isLeaving) this.#awaited.add(awaited);
    this.#runningCount++;
    try {
      await (awaited.scope ? awaited.scope.run(true, call) : call());
    } catch (error) {
      throw keepStack(error);
    } finally {
      this.#runningCount--;
      this.#awaited.delete(awaited);
      awaited.scope?.close();
    }
  }
}
