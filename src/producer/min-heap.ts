interface Entry<T> {
  readonly item: T;
  key: number;
  index: number;
}

/** A set of items, each with a numeric key such as a deadline. It finds the smallest key without a search. */
export class MinHeap<T> {
  readonly #heap: Entry<T>[] = [];
  readonly #entries = new Map<T, Entry<T>>();

  /** The item with the smallest key. */
  get first(): T | undefined {
    return this.#heap[0]?.item;
  }

  /** Infinity if the heap is empty. */
  get firstKey(): number {
    return this.#heap[0]?.key ?? Infinity;
  }

  has(item: T): boolean {
    return this.#entries.has(item);
  }

  /** Adds the item, or changes its key. */
  set(item: T, key: number): void {
    let entry = this.#entries.get(item);
    if (entry?.key === key) return;
    if (!entry) {
      entry = { item, key, index: this.#heap.length };
      this.#entries.set(item, entry);
      this.#heap.push(entry);
    }
    entry.key = key;
    this.#restoreOrder(entry);
  }

  delete(item: T): void {
    const entry = this.#entries.get(item);
    if (!entry) return;
    this.#entries.delete(item);
    const last = this.#heap.at(-1) as Entry<T>;
    this.#swap(entry, last);
    this.#heap.pop();
    if (last !== entry) this.#restoreOrder(last);
  }

  /** Removes and returns the items whose key is at most `limit`, smallest first. */
  takeUpTo(limit: number): T[] {
    const items: T[] = [];
    for (let entry = this.#heap[0]; entry && entry.key <= limit; entry = this.#heap[0]) {
      items.push(entry.item);
      this.delete(entry.item);
    }
    return items;
  }

  #restoreOrder(entry: Entry<T>): void {
    while (entry.index > 0) {
      const parent = this.#heap[(entry.index - 1) >> 1] as Entry<T>;
      if (parent.key <= entry.key) break;
      this.#swap(entry, parent);
    }
    for (;;) {
      const left = this.#heap[2 * entry.index + 1];
      const right = this.#heap[2 * entry.index + 2];
      const child = left && right && right.key < left.key ? right : left;
      if (!child || child.key >= entry.key) return;
      this.#swap(entry, child);
    }
  }

  #swap(a: Entry<T>, b: Entry<T>): void {
    const { index } = a;
    a.index = b.index;
    b.index = index;
    this.#heap[a.index] = a;
    this.#heap[b.index] = b;
  }
}
