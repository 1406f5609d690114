import type { Partition } from "../partition.ts";

export interface CommittedOffset {
  readonly committedOffset: bigint;
  readonly committedLeaderEpoch: number;
  readonly metadata: string;
}

interface Entry extends CommittedOffset {
  /** Its place among the group's commits. Of a transaction's offset and a plain one, the later written wins. */
  readonly order: number;
}

/** One group's committed offsets, and those in open transactions. */
export class Offsets {
  readonly #committed = new Map<Partition, Entry>();
  readonly #pending = new Map<bigint, Map<Partition, Entry>>();
  #written = 0;

  get partitions(): Partition[] {
    return [...this.#committed.keys()];
  }

  get(partition: Partition): CommittedOffset | undefined {
    return this.#committed.get(partition);
  }

  isPending(partition: Partition): boolean {
    return [...this.#pending.values()].some((offsets) => offsets.has(partition));
  }

  hasTransactionOf(producerId: bigint): boolean {
    return this.#pending.has(producerId);
  }

  /** With a producer id, the offset takes effect when that producer commits its transaction. */
  commit(partition: Partition, offset: CommittedOffset, producerId?: bigint): void {
    const entry = { ...offset, order: this.#written++ };
    if (producerId === undefined) this.#committed.set(partition, entry);
    else this.#pending.set(producerId, (this.#pending.get(producerId) ?? new Map()).set(partition, entry));
  }

  endTransaction(producerId: bigint, isCommit: boolean): void {
    for (const [partition, entry] of (isCommit && this.#pending.get(producerId)) || []) {
      if (entry.order > (this.#committed.get(partition)?.order ?? -1)) this.#committed.set(partition, entry);
    }
    this.#pending.delete(producerId);
  }

  delete(partition: Partition): void {
    for (const offsets of [this.#committed, ...this.#pending.values()]) offsets.delete(partition);
  }
}
