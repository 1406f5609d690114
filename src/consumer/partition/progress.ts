/** A place in a partition. */
export interface Position {
  /** The next offset to read. */
  readonly offset: bigint;
  /** The epoch of the batch before it, which lets a new leader say whether that batch survived (KIP-320). */
  readonly leaderEpoch: number | null;
}

/** Consecutive records that were given to the caller together. */
export interface Delivery {
  readonly progress: Progress;
  /** The position after the last of them. */
  readonly end: Position;
}

interface Link extends Delivery {
  isFinished: boolean;
  next: Link | undefined;
}

/**
 * How far one partition has been delivered, and how far it is finished. This is the only place where the at-least-once
 * rule is kept. Deliveries may finish in any order, and `finished` never passes one that is unfinished.
 *
 * A seek starts a new Progress, so a handler that was running at the time cannot move the new one.
 */
export class Progress {
  #position: Position;
  #finished: Position;
  /** The deliveries in offset order, from the first that is unfinished. */
  #first: Link | undefined;
  #last: Link | undefined;

  constructor(start: Position) {
    this.#position = start;
    this.#finished = start;
  }

  /** The next record to deliver. */
  get position(): Position {
    return this.#position;
  }

  /** Everything before this is finished, so it may be committed. */
  get finished(): Position {
    return this.#finished;
  }

  get hasUnfinished(): boolean {
    return this.#first !== undefined;
  }

  markDelivered(end: Position): Delivery {
    const link: Link = { progress: this, end, isFinished: false, next: undefined };
    this.#append(link);
    this.#position = end;
    return link;
  }

  finish(delivery: Delivery): void {
    (delivery as Link).isFinished = true;
    this.#dropFinished();
  }

  /** Finishes all delivered records before `upTo`, which may lie inside a delivery. */
  finishUpTo(upTo: Position): void {
    for (let link = this.#first; link && link.end.offset <= upTo.offset; link = link.next) link.isFinished = true;
    this.#dropFinished();
    this.#advanceFinished(upTo.offset < this.#position.offset ? upTo : this.#position);
  }

  /** Moves the position back to `start`. Deliveries that end after it are forgotten: their records will come again. */
  rewind(start: Position): void {
    let link = this.#first;
    this.#first = this.#last = undefined;
    for (; link && link.end.offset <= start.offset; link = link.next) this.#append(link);
    if (this.#last) (this.#last as Link).next = undefined;
    this.#position = start;
  }

  #append(link: Link): void {
    if (this.#last) this.#last.next = link;
    else this.#first = link;
    this.#last = link;
  }

  #dropFinished(): void {
    for (; this.#first?.isFinished; this.#first = this.#first.next) this.#advanceFinished(this.#first.end);
    if (!this.#first) this.#last = undefined;
  }

  #advanceFinished(to: Position): void {
    if (to.offset > this.#finished.offset) this.#finished = to;
  }
}
