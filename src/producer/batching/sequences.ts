import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { SequenceState } from "./producer-batch.ts";

/** The producer id and epoch of a producer that is not idempotent. */
export const NO_IDENTITY: ProducerIdentity = { producerId: -1n, producerEpoch: -1 };
const MAX_EPOCH = 0x7fff;

/** The state for the next batch, after a batch of `count` records. Sequences wrap from 2^31 - 1 to 0. */
export function sequenceAfter({ identity, baseSequence }: SequenceState, count: number): SequenceState {
  return { identity, baseSequence: identity === NO_IDENTITY ? -1 : (baseSequence + count) & 0x7fffffff };
}

/** Assigns sequences to one partition's batches. Brokers track the epoch by partition, so each can bump its own. */
export class Sequences {
  #granted = NO_IDENTITY;
  #next: SequenceState = { identity: NO_IDENTITY, baseSequence: -1 };

  /** Restarts at sequence 0 if the cluster has granted a new producer id or epoch. */
  follow(granted: ProducerIdentity): void {
    if (granted === this.#granted) return;
    this.#granted = granted;
    this.#next = { identity: granted, baseSequence: 0 };
  }

  /** Restarts at sequence 0 in the next epoch, which fences older requests. Returns false if no epoch is left. */
  bumpEpoch(): boolean {
    const { identity } = this.#next;
    if (identity.producerEpoch === MAX_EPOCH) return false;
    if (identity !== NO_IDENTITY) {
      this.#next = { identity: { ...identity, producerEpoch: identity.producerEpoch + 1 }, baseSequence: 0 };
    }
    return true;
  }

  take(count: number): SequenceState {
    const sequenceState = this.#next;
    this.#next = sequenceAfter(sequenceState, count);
    return sequenceState;
  }

  follows(granted: ProducerIdentity): boolean {
    return granted === this.#granted;
  }
}

/** Past this many, a new producer id is cheaper than remembering them. */
const MAX_IDLE_SEQUENCES = 1000;

export interface IdentityOwner {
  /** The producer id and epoch of new batches. Undefined while there is none. */
  readonly identity: ProducerIdentity | undefined;
  /** Asks for a new producer id, under which every partition starts again at sequence 0. */
  renew(): void;
}

/**
 * The sequences of partitions whose topics were forgotten. Their brokers still remember them, and would drop a batch
 * that started again at 0 as a duplicate. They are needed only until the producer id or its epoch changes.
 */
export class IdleSequences {
  readonly #byPartition = new Map<string, Sequences>();
  #identity: ProducerIdentity | undefined;

  keep(partition: TopicPartition, sequences: Sequences, owner: IdentityOwner): void {
    const { identity } = owner;
    if (identity !== this.#identity) this.#byPartition.clear();
    this.#identity = identity;
    if (!identity || identity === NO_IDENTITY || !sequences.follows(identity)) return;
    this.#byPartition.set(nameOf(partition), sequences);
    if (this.#byPartition.size > MAX_IDLE_SEQUENCES) owner.renew();
  }

  /** The sequences that were kept for the partition, or new ones. */
  take(partition: TopicPartition): Sequences {
    const name = nameOf(partition);
    const sequences = this.#byPartition.get(name) ?? new Sequences();
    this.#byPartition.delete(name);
    return sequences;
  }
}
