import { FIN, RST, SYN } from "./layouts.ts";
import type { Segment } from "./segment.ts";

/** One end of a connection. Side 0 is the one that sent the first captured packet. */
export type Side = 0 | 1;

export interface StreamListener {
  onData(side: Side, bytes: Uint8Array, time: number): void;
  /** Bytes that were sent and not captured. */
  onGap(side: Side, length: number, time: number): void;
  /** A FIN or a reset. */
  onDisconnect(side: Side, time: number): void;
  /** No more data will follow. This is also called if the capture ends while the connection is open. */
  onClose(time: number): void;
}

/** Packets are captured out of order by milliseconds at most. Bytes still missing a second after their ACK are lost. */
const REORDER_WINDOW_MS = 1000;
/** Larger than any TCP receive window. */
const MAX_HELD_BYTES = 16 * 1024 * 1024;
/** The estimated memory of a held segment, besides its payload. */
const SEGMENT_OVERHEAD = 256;

/** Sequence numbers wrap around. */
const distance = (from: number, to: number) => (to - from) | 0;

class HalfStream {
  /** The sequence number of the SYN. */
  initial: number | undefined;
  /** The sequence number of the next byte to deliver. */
  next: number | undefined;
  /** The highest sequence number that the other side has acknowledged. */
  acknowledged: number | undefined;
  /** Segments that cannot be delivered yet, sorted by sequence number. */
  readonly held: Segment[] = [];
  isFinished = false;

  /** The number of undelivered bytes before `sequence`. */
  bytesMissingBefore(sequence: number | undefined): number {
    return this.next === undefined || sequence === undefined ? 0 : Math.max(0, distance(this.next, sequence));
  }

  hold(segment: Segment): void {
    let [low, high] = [0, this.held.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (distance((this.held[middle] as Segment).sequence, segment.sequence) >= 0) low = middle + 1;
      else high = middle;
    }
    this.held.splice(low, 0, segment);
  }
}

/**
 * Reassembles one connection's segments into two byte streams. A segment waits for the bytes before it. It also waits
 * for the other side's bytes that it acknowledges, so that no response is delivered before its request.
 */
export class TcpConnection {
  isClosed = false;
  readonly #listener: StreamListener;
  readonly #halves = [new HalfStream(), new HalfStream()] as const;
  #heldBytes = 0;
  #time = 0;

  constructor(listener: StreamListener) {
    this.#listener = listener;
  }

  get isWaiting(): boolean {
    return this.#heldBytes > 0;
  }

  /** Whether the segment opens a new connection between the same ports. */
  isReplacedBy(side: Side, { flags, sequence, acknowledged }: Segment): boolean {
    const { initial, next } = this.#halves[side];
    const isSame = initial === undefined ? next === undefined || next === (sequence + 1) >>> 0 : initial === sequence;
    return (flags & SYN) !== 0 && acknowledged === undefined && (this.isClosed || !isSame);
  }

  push(side: Side, given: Segment): void {
    if (this.isClosed) return;
    const [half, other] = [this.#halves[side], this.#halves[opposite(side)]];
    const segment = given.flags & SYN ? { ...given, sequence: (given.sequence + 1) >>> 0 } : given;
    if (given.flags & SYN) half.initial = given.sequence;
    if (other.bytesMissingBefore(segment.acknowledged) > 0) other.acknowledged = segment.acknowledged;
    if (segment.flags & RST) {
      while (this.isWaiting) this.#giveUpWaiting();
      this.#listener.onDisconnect(side, Math.max(segment.time, this.#time));
      this.close(segment.time);
      return;
    }
    if (segment.length > 0 || segment.flags & (SYN | FIN)) half.next ??= segment.sequence;
    if (segment.length === 0 && !(segment.flags & FIN)) return;
    // Copy the payload: a view would keep the whole chunk of the file in memory.
    if (half.bytesMissingBefore(segment.sequence) > 0) segment.payload = new Uint8Array(segment.payload);
    half.hold(segment);
    this.#heldBytes += segment.payload.length + SEGMENT_OVERHEAD;
    this.#drain();
    while (this.#heldBytes > MAX_HELD_BYTES) this.#giveUpWaiting();
    if (half.isFinished && other.isFinished) this.close(segment.time);
  }

  /** Stops waiting for bytes that the capture has lost. A gap that is not acknowledged may still be retransmitted. */
  expire(now: number): void {
    const isLost = ({ held: [first], next, acknowledged }: HalfStream) =>
      first !== undefined &&
      now - first.time > REORDER_WINDOW_MS &&
      (distance(next as number, first.sequence) <= 0 || distance(next as number, acknowledged ?? (next as number)) > 0);
    while (this.#halves.some(isLost)) this.#giveUpWaiting();
  }

  close(time: number): void {
    if (this.isClosed) return;
    this.isClosed = true;
    while (this.isWaiting) this.#giveUpWaiting();
    this.#listener.onClose(Math.max(time, this.#time));
  }

  #drain(): void {
    while (this.#deliverIfDue(0) || this.#deliverIfDue(1));
  }

  #deliverIfDue(side: Side): boolean {
    const half = this.#halves[side];
    const isDue = half.held[0] && half.bytesMissingBefore(half.held[0].sequence) === 0 && !this.#awaitsOtherSide(side);
    if (isDue) this.#deliver(side);
    return Boolean(isDue);
  }

  #awaitsOtherSide(side: Side): boolean {
    const missing = this.#halves[opposite(side)].bytesMissingBefore(this.#halves[side].held[0]?.acknowledged);
    return missing > 0 && missing <= MAX_HELD_BYTES;
  }

  #giveUpWaiting(): void {
    const [first, second] = this.#halves.map(({ held }) => held[0]);
    const isSecondEarlier = !first || (second && distance(second.sequence, first.acknowledged ?? second.sequence) > 0);
    this.#deliver(isSecondEarlier ? 1 : 0);
    this.#drain();
  }

  #deliver(side: Side): void {
    const half = this.#halves[side];
    const { sequence, length, payload, flags, time } = half.held.shift() as Segment;
    this.#heldBytes -= payload.length + SEGMENT_OVERHEAD;
    const ahead = distance(half.next as number, sequence);
    if (ahead + length < 0 || half.isFinished) return;
    this.#time = Math.max(this.#time, time);
    if (ahead > 0) this.#listener.onGap(side, ahead, this.#time);
    const repeated = Math.max(0, -ahead);
    if (repeated < payload.length) this.#listener.onData(side, payload.subarray(repeated), this.#time);
    const uncaptured = length - Math.max(repeated, payload.length);
    if (uncaptured > 0) this.#listener.onGap(side, uncaptured, this.#time);
    half.next = (sequence + length + (flags & FIN)) >>> 0;
    if (flags & FIN) {
      half.isFinished = true;
      this.#listener.onDisconnect(side, this.#time);
    }
  }
}

export function opposite(side: Side): Side {
  return side === 0 ? 1 : 0;
}
