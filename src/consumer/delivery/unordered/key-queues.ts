/** First in, first out. An array's `shift` would cost time in proportion to its length. */
export class Queue<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  get isEmpty(): boolean {
    return this.#head === this.#items.length;
  }

  push(item: T): void {
    this.#items.push(item);
  }

  shift(): T | undefined {
    if (this.isEmpty) return undefined;
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    if (this.#head * 2 >= this.#items.length) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return item;
  }
}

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
