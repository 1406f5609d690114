import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import { MARKER_BYTES } from "./log/log.ts";
import { memoryOfText, OVERHEAD_BYTES } from "./memory.ts";
import type { Partition, Shared } from "./partition.ts";
import { refuse } from "./refusal.ts";
import type { Timers } from "./timers.ts";
import { isInternal } from "./topics.ts";

/** The last epoch that a producer is given. The one above is kept for fencing it. */
const LAST_EPOCH = 0x7fff - 1;

export interface TransactionalProducer extends ProducerIdentity {
  readonly transactionalId: string;
}

/** Markers are written at once, so Kafka's Prepare states never show. */
interface Transaction {
  producerId: bigint;
  producerEpoch: number;
  /** Who the producer was before its last bump, so that a retry of that request gets the same answer. */
  previous: ProducerIdentity | undefined;
  state: "Empty" | "Ongoing" | "CompleteCommit" | "CompleteAbort";
  timeoutMs: number;
  readonly partitions: Set<Partition>;
}

/** Ends a transaction in one of its partitions. */
export type WriteMarker = (partition: Partition, producer: ProducerIdentity, isCommit: boolean) => void;

/** The transaction coordinator. "Version 2" is KIP-890, in which each transaction's end raises the epoch. */
export class Transactions {
  readonly #shared: Shared;
  readonly #timers: Timers;
  readonly #writeMarker: WriteMarker;
  readonly #transactions = new Map<string, Transaction>();
  #nextProducerId = 0n;

  constructor(shared: Shared, timers: Timers, writeMarker: WriteMarker) {
    this.#shared = shared;
    this.#timers = timers;
    this.#writeMarker = writeMarker;
  }

  newProducer(): ProducerIdentity {
    return { producerId: this.#nextProducerId++, producerEpoch: 0 };
  }

  checkTimeout(timeoutMs: number): void {
    if (timeoutMs <= 0 || timeoutMs > this.#shared.configs.number("transaction.max.timeout.ms"))
      refuse("INVALID_TRANSACTION_TIMEOUT");
  }

  /** `claimed` is who the producer says it is, if it wants to go on after an error (KIP-360). */
  init(transactionalId: string, timeoutMs: number, claimed: ProducerIdentity | undefined): ProducerIdentity {
    const transaction = this.#transactions.get(transactionalId);
    if (!transaction) {
      this.#shared.coordinatorMemory.take(OVERHEAD_BYTES.transactionalId + memoryOfText(transactionalId));
      const producer = this.newProducer();
      const partitions = new Set<Partition>();
      this.#transactions.set(transactionalId, {
        ...producer,
        previous: undefined,
        state: "Empty",
        timeoutMs,
        partitions,
      });
      return producer;
    }
    const isRetry = isSame(claimed, transaction.previous);
    if (claimed && claimed.producerId !== transaction.producerId && !isRetry) refuse("PRODUCER_FENCED");
    if (transaction.state === "Ongoing") {
      this.#fence(transaction);
      refuse("CONCURRENT_TRANSACTIONS");
    }
    if (claimed && !isRetry && !isSame(claimed, transaction)) refuse("PRODUCER_FENCED");
    if (!isRetry) {
      transaction.previous = claimed;
      transaction.producerEpoch++;
    }
    this.#replaceExhaustedId(transaction);
    transaction.state = "Empty";
    transaction.timeoutMs = timeoutMs;
    return identityOf(transaction);
  }

  add(producer: TransactionalProducer, partitions: readonly Partition[]): void {
    const transaction = this.#current(producer);
    this.#shared.memory.take(memoryOfMarkers(new Set(partitions.filter((each) => !transaction.partitions.has(each)))));
    if (transaction.state !== "Ongoing")
      this.#timers.set(transaction, transaction.timeoutMs, () => this.#fence(transaction));
    transaction.state = "Ongoing";
    for (const partition of partitions) transaction.partitions.add(partition);
  }

  /** Before a write: version 2 adds the partition, and version 1 must have added it. */
  admit(producer: TransactionalProducer, partition: Partition, isVersion2: boolean): void {
    if (isVersion2) this.add(producer, [partition]);
    else if (!this.#current(producer).partitions.has(partition))
      refuse("TRANSACTION_ABORTABLE", "The partition was not added to the transaction.");
  }

  endVersion1(producer: TransactionalProducer, isCommit: boolean): void {
    const transaction = this.#current(producer);
    if (transaction.state === "Ongoing") this.#complete(transaction, isCommit);
    else if (transaction.state !== completedState(isCommit)) refuse("INVALID_TXN_STATE");
  }

  /** Returns who the producer is in its next transaction. */
  endVersion2(producer: TransactionalProducer, isCommit: boolean): ProducerIdentity {
    const known = this.#transactions.get(producer.transactionalId);
    if (known?.state.startsWith("Complete") && isOneBumpBehind(producer, known)) {
      if (known.state !== completedState(isCommit)) refuse("INVALID_TXN_STATE");
      return identityOf(known);
    }
    const transaction = this.#current(producer);
    // A producer may abort without knowing whether any of its writes arrived.
    if (isCommit && transaction.state !== "Ongoing") refuse("INVALID_TXN_STATE");
    this.#completeWithBump(transaction, isCommit);
    this.#replaceExhaustedId(transaction);
    return identityOf(transaction);
  }

  #current({ transactionalId, producerId, producerEpoch }: TransactionalProducer): Transaction {
    const transaction = this.#transactions.get(transactionalId);
    if (transaction?.producerId !== producerId) refuse("INVALID_PRODUCER_ID_MAPPING");
    if (transaction.producerEpoch !== producerEpoch) refuse("PRODUCER_FENCED");
    return transaction;
  }

  #fence(transaction: Transaction): void {
    this.#completeWithBump(transaction, false);
    // Only version 2 lets a producer whose transaction has timed out ask for a new epoch.
    if (this.#shared.transactionVersion < 2) transaction.previous = undefined;
  }

  #completeWithBump(transaction: Transaction, isCommit: boolean): void {
    transaction.previous = identityOf(transaction);
    transaction.producerEpoch++;
    this.#complete(transaction, isCommit);
  }

  #complete(transaction: Transaction, isCommit: boolean): void {
    this.#timers.clear(transaction);
    transaction.state = completedState(isCommit);
    this.#shared.memory.add(-memoryOfMarkers(transaction.partitions));
    for (const partition of transaction.partitions) this.#writeMarker(partition, identityOf(transaction), isCommit);
    transaction.partitions.clear();
  }

  #replaceExhaustedId(transaction: Transaction): void {
    if (transaction.producerEpoch > LAST_EPOCH) Object.assign(transaction, this.newProducer());
  }
}

/** It is reserved when a partition is added, so that a transaction can end when the logs are full. */
function memoryOfMarkers(partitions: ReadonlySet<Partition>): number {
  return [...partitions].filter(({ topic }) => !isInternal(topic)).length * MARKER_BYTES;
}

function completedState(isCommit: boolean): Transaction["state"] {
  return isCommit ? "CompleteCommit" : "CompleteAbort";
}

function identityOf({ producerId, producerEpoch }: ProducerIdentity): ProducerIdentity {
  return { producerId, producerEpoch };
}

function isSame(one: ProducerIdentity | undefined, other: ProducerIdentity | undefined): boolean {
  return one !== undefined && one.producerId === other?.producerId && one.producerEpoch === other.producerEpoch;
}

function isOneBumpBehind(producer: ProducerIdentity, transaction: Transaction): boolean {
  if (producer.producerEpoch === LAST_EPOCH) return isSame(producer, transaction.previous);
  return isSame({ ...producer, producerEpoch: producer.producerEpoch + 1 }, transaction);
}
