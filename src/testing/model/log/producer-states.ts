import type { ProducerIdentity } from "../../../protocol/records/batch-writer.ts";
import { type Memory, OVERHEAD_BYTES } from "../memory.ts";
import { refuse } from "../refusal.ts";
import type { StoredBatch } from "./stored-batch.ts";

/** A broker recognizes a retry of only this many of a producer's batches. */
const REMEMBERED_BATCHES = 5;
const SEQUENCES = 2 ** 31;

export interface WrittenBatch {
  readonly baseSequence: number;
  readonly count: number;
  readonly baseOffset: number;
  readonly maxTimestamp: number;
}

interface ProducerState {
  readonly epoch: number;
  readonly batches: WrittenBatch[];
}

/** Kept while the coordinator is asked about a transaction's first batch, so that a later batch cannot overtake it. */
interface Verification {
  readonly epoch: number;
  readonly lowestSequence: number;
  readonly isVersion2: boolean;
}

/** What one partition remembers of each idempotent producer: its epoch, its last batches and its open transaction. */
export class ProducerStates {
  readonly #states = new Map<bigint, ProducerState>();
  readonly #verifications = new Map<bigint, Verification>();
  /** The first offset of each open transaction, oldest first. */
  readonly #open = new Map<bigint, number>();
  readonly #memory: Memory;

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  get firstUnstableOffset(): number | undefined {
    return this.#open.values().next().value;
  }

  isInTransaction({ producerId, producerEpoch }: ProducerIdentity): boolean {
    return this.#open.has(producerId) && this.#states.get(producerId)?.epoch === producerEpoch;
  }

  /** A producer's state outlives its records, so it is counted apart from them. */
  memoryToAdd({ producerId }: ProducerIdentity): number {
    return producerId < 0n || this.#states.has(producerId) ? 0 : OVERHEAD_BYTES.producerState;
  }

  clear(): void {
    this.#memory.add(-this.#states.size * OVERHEAD_BYTES.producerState);
    this.#states.clear();
  }

  /** The batch that this one is a retry of. */
  originalOf({ producerId, producerEpoch, baseSequence, count }: StoredBatch): WrittenBatch | undefined {
    const state = this.#states.get(producerId);
    if (state?.epoch !== producerEpoch) return undefined;
    return state.batches.find((batch) => batch.baseSequence === baseSequence && batch.count === count);
  }

  #checkEpoch({ producerId, producerEpoch }: ProducerIdentity): void {
    const epoch = this.#states.get(producerId)?.epoch ?? -1;
    if (producerEpoch < epoch)
      refuse("INVALID_PRODUCER_EPOCH", `The producer's epoch is ${epoch}, not ${producerEpoch}.`);
  }

  /** Comes before the coordinator is asked whether a batch may open a transaction here (KIP-890). */
  startVerification(batch: StoredBatch, isVersion2: boolean): void {
    this.#checkEpoch(batch);
    const { producerId, producerEpoch: epoch, baseSequence: lowestSequence } = batch;
    const known = this.#verifications.get(producerId);
    if (!known || epoch > known.epoch || (epoch === known.epoch && lowestSequence < known.lowestSequence))
      this.#verifications.set(producerId, { epoch, lowestSequence, isVersion2: known?.isVersion2 ?? isVersion2 });
  }

  check(batch: StoredBatch): void {
    if (batch.producerId < 0n) return;
    this.#checkEpoch(batch);
    const state = this.#states.get(batch.producerId);
    const last = state?.epoch === batch.producerEpoch ? state.batches.at(-1) : undefined;
    const expected = last ? (last.baseSequence + last.count) % SEQUENCES : 0;
    const verification = this.#verifications.get(batch.producerId);
    if (verification && batch.baseSequence > verification.lowestSequence)
      refuse(
        "OUT_OF_ORDER_SEQUENCE_NUMBER",
        `The batch with sequence number ${verification.lowestSequence} comes first.`,
      );
    // A producer that the partition does not know may start anywhere, except in a transaction of version 2.
    if ((state || verification?.isVersion2) && batch.baseSequence !== expected)
      refuse("OUT_OF_ORDER_SEQUENCE_NUMBER", `The next sequence number is ${expected}, not ${batch.baseSequence}.`);
    if (this.#open.has(batch.producerId) && !batch.isTransactional)
      refuse("INVALID_TXN_STATE", "The producer has an open transaction, and the batch is not transactional.");
  }

  add(batch: StoredBatch): void {
    const { producerId, baseSequence, count, baseOffset, maxTimestamp } = batch;
    if (producerId < 0n) return;
    const { batches } = this.#atEpochOf(batch);
    if (batches.push({ baseSequence, count, baseOffset, maxTimestamp }) > REMEMBERED_BATCHES) batches.shift();
    if (batch.isTransactional) this.#verifications.delete(producerId);
    if (batch.isTransactional && !this.#open.has(producerId)) this.#open.set(producerId, baseOffset);
  }

  /** Returns the transaction's first offset, if it has records here. */
  endTransaction(producer: ProducerIdentity): number | undefined {
    this.#atEpochOf(producer);
    // In version 2, the marker's epoch is that of the next transaction.
    const verification = this.#verifications.get(producer.producerId);
    if (!verification?.isVersion2 || verification.epoch !== producer.producerEpoch)
      this.#verifications.delete(producer.producerId);
    const firstOffset = this.#open.get(producer.producerId);
    this.#open.delete(producer.producerId);
    return firstOffset;
  }

  #atEpochOf(producer: ProducerIdentity): ProducerState {
    const { producerId, producerEpoch } = producer;
    this.#memory.add(this.memoryToAdd(producer));
    const known = this.#states.get(producerId);
    const state = known?.epoch === producerEpoch ? known : { epoch: producerEpoch, batches: [] };
    this.#states.set(producerId, state);
    return state;
  }
}
