import type { Batch } from "../../protocol/records/batch.ts";

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: bigint;
}

/** Tells which batches of one response were aborted. Brokers send them all, with a list; the filtering is ours. */
export class AbortedTransactions {
  /** Those not yet begun, the earliest last. */
  readonly #ahead: AbortedTransaction[];
  readonly #producers = new Set<bigint>();

  constructor(transactions: readonly AbortedTransaction[]) {
    this.#ahead = transactions.toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  }

  /** Must be given every batch, in order. */
  isAborted(batch: Batch): boolean {
    const producerId = batch.transactionalProducerId;
    if (producerId === null) return false;
    for (let next = this.#ahead.at(-1); next && next.firstOffset < batch.nextOffset; next = this.#ahead.at(-1)) {
      this.#producers.add(next.producerId);
      this.#ahead.pop();
    }
    if (batch.isControl && isAbortMarker(batch)) this.#producers.delete(producerId);
    return this.#producers.has(producerId);
  }
}

/** A control record's key is an int16 version and an int16 type, 0 for an abort. Compaction may leave the batch empty. */
function isAbortMarker(batch: Batch): boolean {
  const records: Parameters<Batch["read"]>[0] = [];
  batch.read(records, 1);
  const key = records[0]?.key;
  return key?.[2] === 0 && key[3] === 0;
}
