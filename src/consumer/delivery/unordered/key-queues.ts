import { Queue } from "./queue.ts";

/** A lock for each key, which passes to those that wait for it in the order in which they came. */
export class KeyQueues<T> {
  /** The keys that are held, and who waits for each. */
  readonly #held = new Map<string, Queue<T> | undefined>();

  constructor(heldKeys: Iterable<string>) {
    for (const key of heldKeys) this.#held.set(key, undefined);
  }

  /** Whether `item` holds the key now. If not, it waits. */
  acquire(key: string, item: T): boolean {
    if (!this.#held.has(key)) {
      this.#held.set(key, undefined);
      return true;
    }
    const waiting = this.#held.get(key) ?? new Queue<T>();
    this.#held.set(key, waiting);
    waiting.push(item);
    return false;
  }

  /** Gives the next holder, if any is waiting. */
  release(key: string): T | undefined {
    const next = this.#held.get(key)?.shift();
    if (next === undefined) this.#held.delete(key);
    return next;
  }
}
