/** A place in a partition. */
export interface Position {
  /** The next offset to read. */
  readonly offset: bigint;
  /** The epoch of the batch before it, which lets a new leader say whether that batch survived (KIP-320). */
  readonly leaderEpoch: number | null;
}

/** Consecutive records that were given to the caller together. */
export interface Delivery {
  readonly progress: { finish(delivery: Delivery): void };
  /** The position after the last of them. `step` leaves it behind. */
  readonly end: Position;
}

interface Link extends Delivery {
  end: Position;
  isFinished: boolean;
  next: Link | undefined;
}

/**
 * How far one partition has been delivered, and how far it is finished. The at-least-once rule is kept here and in
 * `UnorderedProgress`. Deliveries may finish in any order, and `finished` never passes one that is unfinished.
 *
 * A seek starts a new Progress, so a handler that was running at the time cannot move the new one.
 */
export class Progress {
  // Both positions are read from this list.
  /** The last delivery before the first unfinished one. At the start, an empty delivery. */
  #head: Link;
  #tail: Link;
  /** A commit can finish a part of a delivery, or one that is then rewound. */
  #finishedAtLeast: Position | undefined;
  /** The position, from a rewind until the next delivery. */
  #rewoundTo: Position | undefined;
  /** The calls of `step` that the list does not show yet. */
  #steps = 0;

  constructor(start: Position) {
    this.#head = this.#tail = { progress: this, end: start, isFinished: true, next: undefined };
  }

  /** The next record to deliver. */
  get position(): Position {
    this.#applySteps();
    return this.#rewoundTo ?? this.#tail.end;
  }

  /** Everything before this is finished, so it may be committed. */
  get finished(): Position {
    this.#applySteps();
    const atLeast = this.#finishedAtLeast;
    return atLeast && atLeast.offset > this.#head.end.offset ? atLeast : this.#head.end;
  }

  get hasUnfinished(): boolean {
    return this.#head !== this.#tail;
  }

  markDelivered(end: Position): Delivery {
    this.#applySteps();
    const link: Link = { progress: this, end, isFinished: false, next: undefined };
    this.#tail.next = link;
    this.#tail = link;
    this.#rewoundTo = undefined;
    return link;
  }

  /** Whether `step` has moved the finished offset since anybody last read it. */
  get hasStepped(): boolean {
    return this.#steps > 0;
  }

  /**
   * Finishes the delivery of one record, and makes it that of the record at the next offset, in the same epoch. False,
   * and nothing changes, unless it is the only unfinished one. `run` and `for await` do this for most records, so it
   * allocates nothing.
   */
  step(delivery: Delivery): boolean {
    if (delivery !== this.#tail || this.#head.next !== delivery) return false;
    this.#steps++;
    return true;
  }

  finish(delivery: Delivery): void {
    this.#applySteps();
    (delivery as Link).isFinished = true;
    this.#dropFinished();
  }

  /** Moves the position over offsets that have no record to deliver. */
  skipTo(end: Position): void {
    this.finish(this.markDelivered(end));
  }

  /** Finishes all delivered records before `upTo`, which may lie inside a delivery. */
  finishUpTo(upTo: Position): void {
    this.#applySteps();
    for (let link = this.#head.next; link && link.end.offset <= upTo.offset; link = link.next) link.isFinished = true;
    this.#dropFinished();
    const end = upTo.offset < this.position.offset ? upTo : this.position;
    if (end.offset > this.finished.offset) this.#finishedAtLeast = end;
  }

  /** Moves the position back to `start`. Deliveries that end after it are forgotten: their records will come again. */
  rewind(start: Position): void {
    this.#finishedAtLeast = this.finished;
    let last = this.#head;
    while (last.next && last.next.end.offset <= start.offset) last = last.next;
    last.next = undefined;
    this.#tail = last;
    this.#rewoundTo = start;
  }

  #applySteps(): void {
    if (this.#steps === 0) return;
    const { offset, leaderEpoch } = this.#tail.end;
    const end = offset + BigInt(this.#steps);
    this.#head.end = { offset: end - 1n, leaderEpoch };
    this.#tail.end = { offset: end, leaderEpoch };
    this.#steps = 0;
  }

  #dropFinished(): void {
    for (let next = this.#head.next; next?.isFinished; next = next.next) {
      // A dead link that has grown old would keep all later ones alive until a full collection.
      this.#head.next = undefined;
      this.#head = next;
    }
  }
}
