import { type Memory, memoryOfText, OVERHEAD_BYTES } from "../memory.ts";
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

function memoryOf(offset: CommittedOffset | undefined): number {
  return offset ? OVERHEAD_BYTES.offset + memoryOfText(offset.metadata) : 0;
}

/** One group's committed offsets, and those in open transactions. */
export class Offsets {
  readonly #committed = new Map<Partition, Entry>();
  readonly #pending = new Map<bigint, Map<Partition, Entry>>();
  readonly #memory: Memory;
  #written = 0;

  constructor(memory: Memory) {
    this.#memory = memory;
  }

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
    const offsets = producerId === undefined ? this.#committed : (this.#pending.get(producerId) ?? new Map());
    this.#memory.take(memoryOf(offset) - memoryOf(offsets.get(partition)));
    offsets.set(partition, { ...offset, order: this.#written++ });
    if (producerId !== undefined) this.#pending.set(producerId, offsets);
  }

  endTransaction(producerId: bigint, isCommit: boolean): void {
    for (const [partition, entry] of this.#pending.get(producerId) ?? []) {
      const old = this.#committed.get(partition);
      const replacesOld = isCommit && entry.order > (old?.order ?? -1);
      if (replacesOld) this.#committed.set(partition, entry);
      this.#memory.add(-memoryOf(replacesOld ? old : entry));
    }
    this.#pending.delete(producerId);
  }

  delete(partition: Partition): void {
    for (const offsets of [this.#committed, ...this.#pending.values()]) {
      this.#memory.add(-memoryOf(offsets.get(partition)));
      offsets.delete(partition);
    }
  }

  clear(): void {
    for (const producerId of this.#pending.keys()) this.endTransaction(producerId, false);
    for (const partition of this.partitions) this.delete(partition);
  }
}
