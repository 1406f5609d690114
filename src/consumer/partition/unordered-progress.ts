import { bitsForDistance } from "./commit-metadata.ts";
import { aheadFrom, type FinishedAhead } from "./finished-ahead.ts";
import type { Delivery, Position } from "./progress.ts";

/** One record that may finish before those in front of it. */
export interface RecordDelivery extends Delivery {
  /** Set by whoever calls the handler. Only such a record can be finished by a commit. */
  isStarted: boolean;
}

interface Link extends RecordDelivery, Position {
  /** From the unfinished record before it. */
  distance: number;
  isFinished: boolean;
  previous: Link | undefined;
  next: Link | undefined;
}

/**
 * The `Progress` of a partition whose records finish in any order. It keeps only the unfinished records, so one that
 * is stuck costs the same however many others finish behind it.
 */
export class UnorderedProgress {
  readonly start: Position;
  #position: Position;
  #first: Link | undefined;
  #last: Link | undefined;
  #metadataBits = 0;
  #unfinishedCount = 0;

  constructor(start: Position) {
    this.start = this.#position = start;
  }

  get position(): Position {
    return this.#position;
  }

  get finished(): Position {
    const first = this.#first;
    return first ? { offset: first.offset, leaderEpoch: first.leaderEpoch } : this.#position;
  }

  get hasUnfinished(): boolean {
    return this.#first !== undefined;
  }

  get unfinishedCount(): number {
    return this.#unfinishedCount;
  }

  /** The most that the unfinished records can take in a commit's metadata, now or after some have finished. */
  get metadataBits(): number {
    return this.#metadataBits;
  }

  /** Moves the position over offsets that have no record to deliver. */
  skipTo(end: Position): void {
    this.#position = end;
  }

  markRecordDelivered({ offset, leaderEpoch }: Position, end: Position): RecordDelivery {
    const previous = this.#last;
    const link: Link = {
      progress: this,
      end,
      isStarted: false,
      offset,
      leaderEpoch,
      distance: previous ? Number(offset - previous.offset) : 1,
      isFinished: false,
      previous,
      next: undefined,
    };
    if (previous) previous.next = link;
    else this.#first = link;
    this.#last = link;
    this.#unfinishedCount++;
    this.#position = end;
    this.#metadataBits += bitsForDistance(link.distance);
    return link;
  }

  finish(delivery: Delivery): void {
    const link = delivery as Link;
    if (link.isFinished) return;
    const { previous, next } = link;
    link.isFinished = true;
    this.#unfinishedCount--;
    link.previous = link.next = undefined;
    if (previous) previous.next = next;
    else this.#first = next;
    this.#metadataBits -= bitsForDistance(link.distance);
    if (next) {
      next.previous = previous;
      this.#metadataBits -= bitsForDistance(next.distance);
      next.distance = previous ? next.distance + link.distance : 1;
      this.#metadataBits += bitsForDistance(next.distance);
    } else {
      this.#last = previous;
    }
    // Rounding errors must not add up.
    if (!this.#first) this.#metadataBits = 0;
  }

  /** A commit of `upTo` speaks only for the record just before it. Earlier ones may be with other handlers. */
  finishUpTo(upTo: Position): void {
    const offset = upTo.offset - 1n;
    let link = this.#first;
    while (link && link.offset < offset) link = link.next;
    if (link?.offset === offset && link.isStarted) this.finish(link);
  }

  /** All that is finished after `finished`. `earlier` is what was known of that when this progress began. */
  finishedAhead(earlier: FinishedAhead | undefined): FinishedAhead | undefined {
    const live: bigint[] = [];
    for (let link = this.#first; link; link = link.next) live.push(link.offset);
    const { offset, leaderEpoch } = this.#position;
    const rest = aheadFrom(earlier, offset) ?? { unfinished: [], end: offset, leaderEpoch: leaderEpoch ?? -1 };
    return aheadFrom({ ...rest, unfinished: live.concat(rest.unfinished) }, this.finished.offset);
  }
}
