import type { KafkaError } from "../../common/errors.ts";
import type { SharePartition } from "./share-partition.ts";

/** The protocol's acknowledge types. A gap is an acquired offset that has no record, such as a transaction's marker. */
export const GAP = 0;
export const ACCEPT = 1;
export const RELEASE = 2;
export const REJECT = 3;
export const RENEW = 4;

export interface OffsetRange {
  readonly firstOffset: bigint;
  readonly lastOffset: bigint;
}

export interface AcquiredRange extends OffsetRange {
  readonly deliveryCount: number;
}

/** The lock on one record, or on a range of offsets that were never decoded. Only its acquisition changes it. */
export interface Lock extends AcquiredRange {
  readonly acquisition: Acquisition;
  /** It moves only to the right. "settled": the broker has answered the acknowledgement, or never will. */
  state: "waiting" | "delivered" | "acknowledged" | "settled";
  /** Set when it is acknowledged. */
  type: number;
  wasDelivered: boolean;
}

export interface AcquisitionOwner {
  onAcknowledged(lock: Lock): void;
  /** The caller has asked for a renewal. */
  onRenew(acquisition: Acquisition): void;
}

/** The offsets of one partition that one ShareFetch has locked for this member. Their locks run out together. */
export class Acquisition {
  readonly partition: SharePartition;
  /** The highest among its records. */
  readonly deliveryCount: number;
  readonly #owner: AcquisitionOwner;
  readonly #bounds: OffsetRange;
  /** The offsets that decoding has not reached, the highest first. */
  #undecoded: { firstOffset: bigint; readonly lastOffset: bigint; readonly deliveryCount: number }[];
  readonly #locks: Lock[] = [];
  #waiting = 0;
  #unsettled = 0;
  #usedAt: number;
  #loss: KafkaError | undefined;

  /** `ranges` is not empty. */
  constructor(partition: SharePartition, ranges: readonly AcquiredRange[], owner: AcquisitionOwner, now: number) {
    const sorted = ranges.toSorted(byFirstOffset);
    this.partition = partition;
    this.deliveryCount = ranges.reduce((most, { deliveryCount }) => Math.max(most, deliveryCount), 0);
    this.#owner = owner;
    this.#usedAt = now;
    this.#bounds = {
      firstOffset: (sorted[0] as OffsetRange).firstOffset,
      lastOffset: (sorted.at(-1) as OffsetRange).lastOffset,
    };
    this.#undecoded = sorted.reverse().map(({ firstOffset, lastOffset, deliveryCount }) => {
      this.#waiting += sizeOf({ firstOffset, lastOffset });
      return { firstOffset, lastOffset, deliveryCount };
    });
  }

  /** How many offsets are still to be delivered. Until they are decoded, gaps count too. */
  get waitingCount(): number {
    return this.#loss ? 0 : this.#waiting;
  }

  get nextUndecoded(): bigint | undefined {
    return this.#undecoded.at(-1)?.firstOffset;
  }

  /** When it arrived, or the caller last got or renewed one of its records. */
  get usedAt(): number {
    return this.#usedAt;
  }

  /** Why the broker no longer holds these locks for us. */
  get loss(): KafkaError | undefined {
    return this.#loss;
  }

  get isSettled(): boolean {
    return this.#unsettled === 0 && this.#undecoded.length === 0;
  }

  /** The lock for a decoded record, if it was acquired. Offsets come in ascending order, so those passed are gaps. */
  claim(offset: bigint): Lock | undefined {
    this.skipTo(offset, GAP);
    return this.nextUndecoded === offset ? this.#split(offset) : undefined;
  }

  /** Acknowledges the undecoded offsets below `end`, or all of them. */
  skipTo(end: bigint | undefined, type: number): void {
    for (let range = this.#undecoded.at(-1); range; range = this.#undecoded.at(-1)) {
      if (end !== undefined && range.firstOffset >= end) return;
      this.acknowledge(this.#split(end === undefined || range.lastOffset < end ? range.lastOffset : end - 1n), type);
    }
  }

  deliver(lock: Lock, now: number): void {
    lock.state = "delivered";
    lock.wasDelivered = true;
    this.#waiting--;
    this.#usedAt = now;
  }

  /** Only the first acknowledgement counts: a second would fail all others of the partition in its request. */
  acknowledge(lock: Lock, type: number): void {
    if (!isOpen(lock)) return;
    if (lock.state === "waiting") this.#waiting -= sizeOf(lock);
    lock.state = "acknowledged";
    lock.type = type;
    this.#owner.onAcknowledged(lock);
  }

  /** Its locks are to be renewed for another `max.poll.interval.ms`. */
  keep(now: number): void {
    this.#usedAt = now;
  }

  renew(now: number): void {
    this.#usedAt = now;
    this.#owner.onRenew(this);
  }

  settle(locks: readonly Lock[]): void {
    for (const lock of locks) lock.state = "settled";
    this.#unsettled -= locks.length;
  }

  /**
   * Releases the records that the caller has not got, or with "all" every one. A release uses up a delivery, and the
   * broker archives a record after its last. The limit is at least 2, so only a first delivery is sure to come again:
   * later ones are kept, unless `isForced`.
   */
  giveBack(which: "waiting" | "all", isForced = false): void {
    const mayGo = ({ deliveryCount }: AcquiredRange) => isForced || deliveryCount === 1;
    const going = this.#undecoded.filter(mayGo);
    this.#undecoded = this.#undecoded.filter((range) => !mayGo(range));
    for (const { firstOffset, lastOffset, deliveryCount } of going) this.#lock(firstOffset, lastOffset, deliveryCount);
    for (const lock of this.#locks)
      if (mayGo(lock) && (which === "all" || lock.state === "waiting")) this.acknowledge(lock, RELEASE);
  }

  lose(error: KafkaError): void {
    this.#loss ??= error;
  }

  /** The offsets that are not acknowledged yet. */
  openRanges(): OffsetRange[] {
    return [...this.#locks.filter(isOpen), ...this.#undecoded];
  }

  /** Whether a newer acquisition has an offset that this one still counts as its own. */
  conflictsWith(newer: Acquisition): boolean {
    if (newer.partition.key !== this.partition.key || !overlap(newer.#bounds, this.#bounds)) return false;
    const own = [...this.#locks.filter(({ state }) => state !== "settled"), ...this.#undecoded];
    return own.some((range) => newer.#undecoded.some((other) => overlap(range, other)));
  }

  /** Makes a lock of the lowest undecoded offsets, up to `lastOffset`. */
  #split(lastOffset: bigint): Lock {
    const range = this.#undecoded.at(-1) as { firstOffset: bigint } & AcquiredRange;
    const lock = this.#lock(range.firstOffset, lastOffset, range.deliveryCount);
    if (lastOffset === range.lastOffset) this.#undecoded.pop();
    else range.firstOffset = lastOffset + 1n;
    return lock;
  }

  #lock(firstOffset: bigint, lastOffset: bigint, deliveryCount: number): Lock {
    const lock: Lock = {
      acquisition: this,
      firstOffset,
      lastOffset,
      deliveryCount,
      state: "waiting",
      type: GAP,
      wasDelivered: false,
    };
    this.#locks.push(lock);
    this.#unsettled++;
    return lock;
  }
}

export function byFirstOffset(a: OffsetRange, b: OffsetRange): number {
  return a.firstOffset < b.firstOffset ? -1 : 1;
}

export function sizeOf({ firstOffset, lastOffset }: OffsetRange): number {
  return firstOffset === lastOffset ? 1 : Number(lastOffset - firstOffset) + 1;
}

function isOpen({ state }: Lock): boolean {
  return state === "waiting" || state === "delivered";
}

function overlap(a: OffsetRange, b: OffsetRange): boolean {
  return a.firstOffset <= b.lastOffset && b.firstOffset <= a.lastOffset;
}
