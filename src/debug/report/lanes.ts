/** What the timeline's legend says of each kind of bar. */
export const BAR_KINDS = {
  member: "a generation and its partitions",
  joining: "joining",
  evicted: "silent, and evicted",
  overran: "did not poll",
  rebalance: "a rebalance",
  left: "left",
  held: "records held",
  released: "released or rejected",
  expired: "lock ran out",
  committed: "committed",
  aborted: "aborted",
  failed: "fenced or timed out",
  open: "not ended",
} as const;

export interface Bar {
  readonly kind: keyof typeof BAR_KINDS;
  readonly from: number;
  /** Undefined if it lasts to the end of the capture. */
  readonly to: number | undefined;
  readonly label: string;
  /** Neighbours with different numbers get different colours. */
  readonly shade?: number;
}

export interface Lane {
  readonly name: string;
  /** An id, of which the lane shows the end. */
  readonly id?: string;
  readonly bars: readonly Bar[];
}

/** A group or a transactional id. The heading is a lane too. */
export interface Section {
  readonly heading: Lane;
  readonly lanes: readonly Lane[];
}

/** Bars of one kind beyond this many are merged. */
const MAX_BARS = 200;

/** The bars of a lane that gets one for each transaction or acknowledgement, of which there may be millions. */
export class Bars {
  readonly #byKind = new Map<Bar["kind"], { bars: Bar[]; merged: number }>();

  get all(): Bar[] {
    const kinds = Object.keys(BAR_KINDS) as Bar["kind"][];
    // In the legend's order, so that trouble is drawn over the ordinary.
    return kinds.flatMap((kind) => this.#byKind.get(kind)?.bars ?? []);
  }

  add(bar: Bar): void {
    const entry = this.#byKind.get(bar.kind) ?? { bars: [], merged: 1 };
    this.#byKind.set(bar.kind, entry);
    const last = entry.bars[MAX_BARS];
    if (!last) entry.bars.push(bar);
    else entry.bars[MAX_BARS] = { ...last, to: bar.to, label: `${++entry.merged} more: ${BAR_KINDS[bar.kind]}` };
  }
}
