import type { Backoff } from "../../common/time/backoff.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Job } from "./job.ts";

export type Step = "handler" | "deserializer";

/** Consecutive records of one partition that have failed together. */
export interface FailedRange {
  readonly step: Step;
  readonly first: bigint;
  last: bigint;
  readonly attempts: Backoff;
  /** It is a part of a batch that is being narrowed down. */
  readonly isPart: boolean;
}

/** Remembers each partition's failures by offset, so that they outlast a turn and a pause. */
export class Attempts {
  readonly #policy: Job["policy"];
  /** In the order of their offsets. Ranges of the same step do not overlap. */
  readonly #ranges = new Map<PartitionState, FailedRange[]>();

  constructor(policy: Job["policy"]) {
    this.#policy = policy;
  }

  has(state: PartitionState): boolean {
    return this.#ranges.size > 0 && this.#ranges.has(state);
  }

  /** The handler's failed range that holds `offset`, or else the next one after it. */
  from(state: PartitionState, offset: bigint): FailedRange | undefined {
    return this.#ranges.get(state)?.find(({ step, last }) => step === "handler" && last >= offset);
  }

  /** The range for a new failure. The count goes on only if the same step has failed at the same first offset. */
  of(state: PartitionState, step: Step, first: bigint, last: bigint): FailedRange {
    const overlaps = (range: FailedRange) => range.step === step && range.first <= last && range.last >= first;
    const known = this.#ranges.get(state)?.find(overlaps);
    const range = known?.first === first ? known : this.#newRange(step, first, last, known?.isPart ?? false);
    range.last = last;
    this.#replace(state, overlaps, [range]);
    return range;
  }

  /** Each half of the records of `range`, which have these `offsets`, will be a batch of its own. */
  split(state: PartitionState, range: FailedRange, offsets: readonly bigint[]): void {
    const middle = Math.ceil(offsets.length / 2);
    const halves = [
      this.#newRange("handler", range.first, offsets[middle - 1] as bigint, true),
      this.#newRange("handler", offsets[middle] as bigint, range.last, true),
    ];
    this.#replace(state, (each) => each === range, halves);
  }

  forgetBefore(state: PartitionState, offset: bigint): void {
    this.#replace(state, ({ last }) => last < offset, []);
  }

  forget(state: PartitionState): void {
    this.#ranges.delete(state);
  }

  #newRange(step: Step, first: bigint, last: bigint, isPart: boolean): FailedRange {
    return { step, first, last, attempts: this.#policy.newAttempts(), isPart };
  }

  #replace(state: PartitionState, isOld: (range: FailedRange) => boolean, added: FailedRange[]): void {
    const ranges = [...(this.#ranges.get(state) ?? []).filter((range) => !isOld(range)), ...added];
    ranges.sort((a, b) => Number(a.first - b.first));
    if (ranges.length > 0) this.#ranges.set(state, ranges);
    else this.#ranges.delete(state);
  }
}
