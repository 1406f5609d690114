import type { Clock } from "../../common/time/clock.ts";
import type { Meter } from "../../common/time/meter.ts";
import { type AnyRecord, DESERIALIZE_SLICE_MS, type DecodedRecords } from "../fetch/decoded-records.ts";
import type { PartitionBuffer } from "../fetch/partition-buffer.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Delivery } from "../partition/progress.ts";
import { ConsumerRecords, type NextOffset } from "./consumer-records.ts";
import type { FetchCollector, Turn } from "./fetch-collector.ts";
import type { ReadLimit } from "./read-limit.ts";

interface Held {
  readonly buffer: PartitionBuffer;
  readonly delivery: Delivery;
}

/** Serves `poll` and `for await`. It remembers what the caller holds, which is finished when the caller asks again. */
export class PullReader {
  readonly #collector: FetchCollector;
  readonly #clock: Clock;
  readonly #meter: Meter;
  #turn: Turn | undefined;
  /** The records of the last poll. */
  #heldByPoll: Held[] = [];
  /** The last single record, where it is from, and its delivery. Its partition has the turn. */
  #record: AnyRecord | undefined;
  #decoded: DecodedRecords | undefined;
  #delivery: Delivery | undefined;

  constructor(collector: FetchCollector, clock: Clock, meter: Meter) {
    this.#collector = collector;
    this.#clock = clock;
    this.#meter = meter;
  }

  /** The partition of the last single record. */
  get current(): PartitionState | undefined {
    return this.#turn?.buffer.state;
  }

  /** Counts all that the caller holds as finished. */
  finish(): void {
    for (const { buffer, delivery } of this.#heldByPoll) buffer.state.finish(delivery);
    if (this.#delivery) this.#turn?.buffer.state.finish(this.#delivery);
  }

  /** The caller has come back for more. */
  finishAndForget(): void {
    this.finish();
    this.#heldByPoll = [];
    this.#record = this.#decoded = this.#delivery = undefined;
  }

  endTurn(): void {
    const turn = this.#turn;
    this.#turn = undefined;
    if (turn) this.#collector.endTurn(turn);
  }

  /** Up to `limit` records. A failure is thrown only when there are no records to give before it. */
  takeMany(limit: number, maxBytes: number, end?: ReadLimit): ConsumerRecords<unknown, unknown> | undefined {
    const nextOffsets = new Map<PartitionState, NextOffset>();
    let records: AnyRecord[] = [];
    let bytes = 0;
    let now = this.#clock.now();
    for (const endsAt = now + DESERIALIZE_SLICE_MS; records.length < limit; now = this.#clock.now()) {
      if (records.length > 0 && (bytes >= maxBytes || now >= endsAt)) break;
      const buffer = this.#nextReady(now, records.length === 0, end, limit - records.length);
      if (!buffer) break;
      const count = Math.min(buffer.readyCount, limit - records.length, end?.allowance(buffer) ?? Infinity);
      const taken = (buffer.decoded as DecodedRecords).take(count);
      if (records.length === 0) records = taken;
      else for (const record of taken) records.push(record);
      const delivery = buffer.markDelivered();
      const { state } = buffer;
      this.#heldByPoll.push({ buffer, delivery });
      nextOffsets.set(state, { topic: state.topic, partition: state.partition, ...delivery.end });
      bytes += buffer.decodedBytes;
      // The caller has them now, so the next fetch need not wait for the next poll.
      buffer.retireDecoded();
    }
    if (records.length === 0) return undefined;
    this.#meter.add(records.length);
    return new ConsumerRecords(records, [...nextOffsets.values()]);
  }

  takeOne(end?: ReadLimit): AnyRecord | undefined {
    const buffer = this.#nextReady(this.#clock.now(), true, end);
    return buffer && this.#take(buffer);
  }

  /** Finishes the last single record and takes the one behind it, if that needs no decoding and no decision. */
  takeFollowing(end?: ReadLimit): AnyRecord | undefined {
    const buffer = this.#turn?.buffer;
    if (!this.#delivery || !buffer?.state.isDeliverable || buffer.readyCount === 0) return undefined;
    if (end?.allowance(buffer) === 0) return undefined;
    const record = buffer.step(this.#delivery);
    if (record) {
      this.#meter.add(1);
      this.#record = record;
      return record;
    }
    buffer.state.finish(this.#delivery);
    return this.#take(buffer);
  }

  /** The caller stopped with this record in hand. Unless it has moved the position itself, the record comes again. */
  takeBack(record: AnyRecord): void {
    if (record !== this.#record || !this.#delivery) return;
    this.#turn?.buffer.takeBack(this.#delivery, this.#decoded as DecodedRecords, 1);
    this.#record = this.#decoded = this.#delivery = undefined;
  }

  #take(buffer: PartitionBuffer): AnyRecord {
    this.#decoded = buffer.decoded as DecodedRecords;
    this.#record = this.#decoded.takeOne();
    this.#delivery = buffer.markDelivered();
    this.#meter.add(1);
    return this.#record;
  }

  #nextReady(now: number, mayThrow: boolean, end: ReadLimit | undefined, wanted?: number): PartitionBuffer | undefined {
    if (this.#turn && !this.#collector.continues(this.#turn, now, true, wanted)) this.endTurn();
    this.#turn ??= this.#collector.nextTurn({ wanted });
    while (this.#turn && end?.allowance(this.#turn.buffer) === 0) {
      this.endTurn();
      this.#turn = this.#collector.nextTurn({ wanted });
    }
    const buffer = this.#turn?.buffer;
    if (!buffer || buffer.readyCount > 0) return buffer;
    if (!mayThrow) return undefined;
    const failure = buffer.takeFailure();
    // The other partitions get their turn before this one fails again.
    this.endTurn();
    throw failure;
  }
}
