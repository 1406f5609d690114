import type { Meter } from "../../common/time/meter.ts";
import type { AnyRecord, DecodedRecords } from "../fetch/decoded-records.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";
import { ConsumerRecords } from "./consumer-records.ts";
import type { FetchCollector } from "./fetch-collector.ts";

/** Hands records to a caller that pulls them, and remembers which it holds: they are finished when it asks again. */
export class Delivery {
  readonly #collector: FetchCollector;
  readonly #meter: Meter;
  /** The partitions of the last poll, or the one of the last single record. */
  #held: PartitionState[] = [];
  /** The position just after the last single record, as long as that record can be taken back. */
  #after: Position | undefined;
  #record: AnyRecord | undefined;

  constructor(collector: FetchCollector, meter: Meter) {
    this.#collector = collector;
    this.#meter = meter;
  }

  /** Counts all that was handed over as finished. */
  finish(): void {
    for (const state of this.#held) state.finish();
  }

  /** The caller has come back for more. */
  finishAndForget(): void {
    this.finish();
    this.#held = [];
    this.#record = undefined;
  }

  /** Up to `limit` records. A failure is thrown only when there are none to give before it. */
  takeMany(limit: number, maxDecompressedBytes: number): ConsumerRecords<unknown, unknown> | undefined {
    let records: AnyRecord[] = [];
    let decompressedBytes = 0;
    while (records.length < limit && decompressedBytes < maxDecompressedBytes) {
      const state = this.#nextReady(records.length === 0);
      const chunk = state && this.#collector.readyChunk(state);
      if (!chunk) break;
      const count = Math.min(chunk.ready, limit - records.length);
      const taken = chunk.records.slice(chunk.next, chunk.next + count);
      if (records.length === 0) records = taken;
      else for (const record of taken) records.push(record);
      state.markDelivered(chunk, count);
      decompressedBytes += state.buffer?.decompressedBytes ?? 0;
      if (this.#held.at(-1) !== state) this.#held.push(state);
    }
    if (records.length === 0) return undefined;
    this.#meter.add(records.length);
    const nextOffsets = [...new Set(this.#held)].map(({ topic, partition, position }) => ({
      topic,
      partition,
      ...(position as Position),
    }));
    return new ConsumerRecords(records, nextOffsets);
  }

  takeOne(): AnyRecord | undefined {
    const state = this.#nextReady(true);
    if (!state) return undefined;
    this.#held = [state];
    return this.#take(state);
  }

  /** Finishes the last single record and takes the one behind it, if that needs no decoding and no decision. */
  takeFollowing(): AnyRecord | undefined {
    const state = this.#record && this.#held[0];
    if (!state?.isDeliverable || !this.#collector.readyChunk(state)) return undefined;
    state.finish();
    return this.#take(state);
  }

  /** The caller stopped with this record in hand. Unless it has moved the position itself, the record comes again. */
  takeBack(record: AnyRecord): void {
    const state = this.#held[0];
    if (record !== this.#record || !state) return;
    if (state.position === this.#after) state.takeBack(record);
    this.#held = [];
    this.#record = undefined;
  }

  #take(state: PartitionState): AnyRecord {
    const chunk = this.#collector.readyChunk(state) as DecodedRecords;
    this.#record = chunk.records[chunk.next] as AnyRecord;
    state.markDelivered(chunk, 1);
    this.#after = state.position;
    this.#meter.add(1);
    return this.#record;
  }

  #nextReady(mayThrow: boolean): PartitionState | undefined {
    const state = this.#collector.next();
    if (!state || this.#collector.readyChunk(state)) return state;
    if (mayThrow && !this.#collector.isDeserializing(state)) throw this.#collector.takeFailure(state);
    return undefined;
  }
}
