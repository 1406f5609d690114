import { invalidArgument } from "../../cluster/arguments.ts";
import { keepStack } from "../../common/caller-stack.ts";
import type { AsyncScope, Platform } from "../../common/context.ts";
import { checkFields } from "../../common/fields.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";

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

/** A running call of `onPartitionsRevoked` or `onPartitionsLost`. */
interface Revocation {
  readonly scope: AsyncScope<true> | undefined;
  readonly done: RequestFuture<void>;
  /** `unsubscribe` or `close` is waiting for it. */
  isAwaited: boolean;
}

/** Keeps track of the listener's running calls, since some of the consumer's methods act differently inside one. */
export class ListenerCalls {
  readonly #platform: Platform;
  readonly #revocations = new Set<Revocation>();
  #runningCount = 0;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  get isRunning(): boolean {
    return this.#runningCount > 0;
  }

  /** Whether the running code may be a listener that leaving waits for. */
  get isAwaitedByLeave(): boolean {
    return [...this.#revocations].some((revocation) => revocation.isAwaited && mayBeCaller(revocation));
  }

  /** For leaving: the running revocations, which may yet commit. One that is leaving itself cannot be waited for. */
  awaitRevocations(): RequestFuture<void>[] {
    const others = [...this.#revocations].filter((revocation) => !mayBeCaller(revocation));
    for (const revocation of others) revocation.isAwaited = true;
    return others.map(({ done }) => done);
  }

  async run(call: () => unknown): Promise<void> {
    this.#runningCount++;
    try {
      await call();
    } catch (error) {
      throw keepStack(error);
    } finally {
      this.#runningCount--;
    }
  }

  async runRevocation(call: () => unknown, isLeaving: boolean): Promise<void> {
    const scope = this.#platform.asyncScope?.<true>();
    const revocation = { scope, done: new RequestFuture<void>(), isAwaited: isLeaving };
    this.#revocations.add(revocation);
    try {
      await this.run(scope ? () => scope.run(true, call) : call);
    } finally {
      this.#revocations.delete(revocation);
      scope?.close();
      revocation.done.complete();
    }
  }
}

/** True too if the runtime cannot tell. */
function mayBeCaller({ scope }: Revocation): boolean {
  return !scope || scope.current() === true;
}
