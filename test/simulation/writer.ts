import * as layout from "../../src/protocol/records/layout.ts";
import { StoredBatch } from "../../src/testing/model/log/stored-batch.ts";
import type { Model } from "../../src/testing/model/model.ts";
import type { Partition } from "../../src/testing/model/partition.ts";
import type { TransactionalProducer } from "../../src/testing/model/transactions.ts";
import { batch, withCrc } from "../support/batches.ts";

/** A batch as its producer would send it. Many partitions can share one. */
export interface Produced {
  readonly bytes: Uint8Array;
  readonly count: number;
}

const TRANSACTION_TIMEOUT_MS = 60_000;
const emptyBatches = new Map<number, Produced>();

/** A batch whose records carry nothing but their offsets. */
export function emptyRecords(count: number): Produced {
  if (!emptyBatches.has(count)) emptyBatches.set(count, { bytes: batch(Array(count).fill({ timestamp: 0 })), count });
  return emptyBatches.get(count);
}

/** Writes what the members read. It needs no network and no leader, so no fault changes what is written. */
export class Writer {
  readonly #model: Model;
  /** The transactions that are open, and have no batch yet. */
  readonly #begun = new Map<Partition, TransactionalProducer>();

  constructor(model: Model) {
    this.#model = model;
  }

  append(partition: Partition, { bytes }: Produced) {
    const producer = this.#begun.get(partition);
    this.#begun.delete(partition);
    partition.append(new StoredBatch(producer ? inTransaction(bytes, producer) : new Uint8Array(bytes)));
  }

  /** The partition's next batch is the transaction's, and holds back those after it. Gives the way to commit. */
  beginTransaction(partition: Partition) {
    const { transactions } = this.#model;
    const transactionalId = `${partition.topic}-${partition.partition}`;
    const producer = { transactionalId, ...transactions.init(transactionalId, TRANSACTION_TIMEOUT_MS, undefined) };
    transactions.add(producer, [partition]);
    this.#begun.set(partition, producer);
    return () => {
      this.#begun.delete(partition);
      transactions.endVersion2(producer, true);
    };
  }
}

function inTransaction(plain: Uint8Array, { producerId, producerEpoch }: TransactionalProducer) {
  const bytes = Buffer.from(plain);
  bytes.writeInt16BE(bytes.readInt16BE(layout.ATTRIBUTES_AT) | layout.TRANSACTIONAL, layout.ATTRIBUTES_AT);
  bytes.writeBigInt64BE(producerId, layout.PRODUCER_ID_AT);
  bytes.writeInt16BE(producerEpoch, layout.PRODUCER_EPOCH_AT);
  bytes.writeInt32BE(0, layout.BASE_SEQUENCE_AT);
  return withCrc(bytes);
}
