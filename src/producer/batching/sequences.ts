import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { Numbering } from "./producer-batch.ts";

/** That of a producer that is not idempotent. */
export const NO_IDENTITY: ProducerIdentity = { producerId: -1n, producerEpoch: -1 };
const MAX_EPOCH = 0x7fff;

/** The numbering of the batch that follows one of `count` records. Sequences wrap from 2^31 - 1 to 0. */
export function after({ identity, baseSequence }: Numbering, count: number): Numbering {
  return { identity, baseSequence: identity === NO_IDENTITY ? -1 : (baseSequence + count) & 0x7fffffff };
}

/** Numbers one partition's batches. A broker keeps a producer's epoch for each partition, so each can move on alone. */
export class Sequences {
  #granted = NO_IDENTITY;
  #next: Numbering = { identity: NO_IDENTITY, baseSequence: -1 };

  /** Starts from 0 if the cluster has granted another identity since. */
  follow(granted: ProducerIdentity): void {
    if (granted === this.#granted) return;
    this.#granted = granted;
    this.#next = { identity: granted, baseSequence: 0 };
  }

  /** Starts from 0 in the next epoch, which also fences any old request still on its way. False if there is none. */
  bump(): boolean {
    const { identity } = this.#next;
    if (identity.producerEpoch === MAX_EPOCH) return false;
    if (identity !== NO_IDENTITY) {
      this.#next = { identity: { ...identity, producerEpoch: identity.producerEpoch + 1 }, baseSequence: 0 };
    }
    return true;
  }

  take(count: number): Numbering {
    const numbering = this.#next;
    this.#next = after(numbering, count);
    return numbering;
  }

  follows(granted: ProducerIdentity): boolean {
    return granted === this.#granted;
  }
}
