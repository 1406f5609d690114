import { Alarm } from "../../../common/time/clock.ts";
import type { ConsumerRecord } from "../../../protocol/records/record.ts";
import type { DecodedRecords } from "../../fetch/decoded-records.ts";
import { bitsForUnfinished } from "../../partition/commit-metadata.ts";
import type { PartitionState } from "../../partition/partition-state.ts";
import type { Position } from "../../partition/progress.ts";
import type { Turn } from "../fetch-collector.ts";
import type { DeliveryParts } from "../job.ts";
import { keyOf, type Task } from "./task.ts";

/** Room also appears when other partitions give memory back, or are revoked. */
const RECHECK_EVERY_MS = 250;

export interface SourceOptions {
  readonly isKeyed: boolean;
  readonly concurrency: number;
  /** Infinity for a consumer that has no group to commit to. */
  readonly maxMetadataLength: () => number;
  readonly hasMemory: (state: PartitionState) => boolean;
}

/** Takes single raw records from the partitions in turn. A partition that may have no more unfinished ones is suspended. */
export class TaskSource {
  readonly #parts: DeliveryParts;
  readonly #options: SourceOptions;
  readonly #suspended = new Map<PartitionState, { readonly turn: Turn; since: number }>();
  readonly #alarm: Alarm;
  #isAlarmSet = false;
  #turn: Turn | undefined;

  constructor(parts: DeliveryParts, options: SourceOptions) {
    this.#parts = parts;
    this.#options = options;
    this.#alarm = new Alarm(parts.cluster.context.clock, () => this.#recheckAll());
  }

  /** Undefined if no partition has a record to give. Throws a partition's failure. */
  next(now: number): Task | undefined {
    const { collector } = this.#parts;
    for (;;) {
      if (this.#turn && !collector.continues(this.#turn, now, true)) this.#endTurn();
      this.#turn ??= collector.nextTurn({ concurrency: this.#options.concurrency });
      if (!this.#turn) return undefined;
      if (!this.#whyFull(this.#turn)) return this.#take(this.#turn);
      this.#suspend(this.#turn, now);
    }
  }

  /** Serves a suspended partition again, if it has room now. */
  recheck(state: PartitionState): void {
    const turn = this.#suspended.size > 0 ? this.#suspended.get(state)?.turn : undefined;
    if (!turn || (state.isOwned && this.#whyFull(turn))) return;
    this.#suspended.delete(state);
    this.#parts.collector.endTurn(turn);
  }

  close(): void {
    this.#alarm.clear();
    this.#endTurn();
    for (const { turn } of this.#suspended.values()) this.#parts.collector.endTurn(turn);
    this.#suspended.clear();
  }

  #take({ buffer }: Turn): Task {
    if (buffer.readyCount === 0) throw buffer.takeFailure();
    const { state } = buffer;
    const decoded = buffer.decoded as DecodedRecords;
    const original = decoded.takeOne() as ConsumerRecord;
    this.#parts.meter.add(1);
    return {
      state,
      original,
      key: this.#options.isKeyed ? keyOf(original) : undefined,
      delivery: state.markRecordDelivered(original, decoded.position as Position),
      attempts: undefined,
      waitingBytes: 0,
    };
  }

  #whyFull({ buffer }: Turn): string | undefined {
    const { state } = buffer;
    if (!state.hasUnfinished) return undefined;
    if (!this.#options.hasMemory(state)) return "its waiting records fill its part of fetch.buffer.max.bytes";
    if (state.metadataBits > bitsForUnfinished(this.#options.maxMetadataLength()))
      return "a commit's metadata could not list more unfinished records";
    // As in every other read, the records before an error come first.
    return buffer.readyCount > 0 || buffer.failure === undefined ? undefined : "an error comes next";
  }

  #suspend(turn: Turn, now: number): void {
    this.#turn = undefined;
    this.#suspended.set(turn.buffer.state, { turn, since: now });
    this.#parts.collector.suspendTurn(turn);
    if (!this.#isAlarmSet) this.#alarm.set(now + RECHECK_EVERY_MS);
    this.#isAlarmSet = true;
  }

  #recheckAll(): void {
    const { clock, log, settings } = this.#parts.cluster.context;
    const now = clock.now();
    for (const state of this.#suspended.keys()) this.recheck(state);
    for (const [state, wait] of this.#suspended) {
      if (state.isPaused) wait.since = now;
      if (now < wait.since + settings["request.timeout.ms"]) continue;
      wait.since = now;
      const why = this.#whyFull(wait.turn);
      log.warnOngoing("held up", `${state.name} is held up by offset ${state.finished?.offset}: ${why}.`);
    }
    this.#isAlarmSet = this.#suspended.size > 0;
    if (this.#isAlarmSet) this.#alarm.set(now + RECHECK_EVERY_MS);
  }

  #endTurn(): void {
    const turn = this.#turn;
    this.#turn = undefined;
    if (turn) this.#parts.collector.endTurn(turn);
  }
}
