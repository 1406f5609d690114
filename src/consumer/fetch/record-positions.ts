import type { Position } from "../partition/progress.ts";

/**
 * The offset and the leader epoch of each record in a list, in ascending order. They are kept apart from the records,
 * because the caller can change a record, and that must not move the position.
 */
export class RecordPositions {
  readonly #firstOffset: bigint;
  readonly #firstEpoch: number | null;
  /** Undefined in the usual case: there is no gap, and one leader wrote all the records. */
  readonly #each: readonly Position[] | undefined;

  constructor(records: readonly Position[]) {
    const first = records[0];
    const last = records.at(-1);
    this.#firstOffset = first?.offset ?? 0n;
    this.#firstEpoch = first?.leaderEpoch ?? null;
    const isRun = !last || (last.leaderEpoch === this.#firstEpoch && last.offset === this.offsetAt(records.length - 1));
    if (!isRun) this.#each = records.map(({ offset, leaderEpoch }) => ({ offset, leaderEpoch }));
  }

  get areConsecutive(): boolean {
    return this.#each === undefined;
  }

  offsetAt(index: number): bigint {
    return this.#each ? (this.#each[index] as Position).offset : this.#firstOffset + BigInt(index | 0);
  }

  at(index: number): Position {
    return this.#each?.[index] ?? { offset: this.offsetAt(index), leaderEpoch: this.#firstEpoch };
  }

  after(index: number): Position {
    if (!this.#each) return { offset: this.offsetAt(index + 1), leaderEpoch: this.#firstEpoch };
    const { offset, leaderEpoch } = this.at(index);
    return { offset: offset + 1n, leaderEpoch };
  }
}
