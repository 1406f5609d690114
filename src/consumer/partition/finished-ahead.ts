/**
 * What is finished beyond a partition's first unfinished record: every record before `end` that is not listed.
 * Listing the unfinished ones makes markers, aborted records and compacted gaps cost nothing.
 */
export interface FinishedAhead {
  /** In ascending order, and all before `end`. */
  readonly unfinished: readonly bigint[];
  readonly end: bigint;
  /** The leader epoch just before `end`, or -1. A record of a later epoch has replaced the one that was finished. */
  readonly leaderEpoch: number;
}

/** The part from `offset` on, with no unfinished records at its end. Undefined if nothing in it is finished. */
export function aheadFrom(ahead: FinishedAhead | undefined, offset: bigint): FinishedAhead | undefined {
  if (!ahead || ahead.end <= offset) return undefined;
  const unfinished = ahead.unfinished.filter((each) => each >= offset);
  let { end } = ahead;
  for (; unfinished.at(-1) === end - 1n; end--) unfinished.pop();
  return end > offset ? { unfinished, end, leaderEpoch: ahead.leaderEpoch } : undefined;
}

/** The part before `end`. */
export function aheadBefore(ahead: FinishedAhead, end: bigint): FinishedAhead {
  return end < ahead.end ? { ...ahead, unfinished: ahead.unfinished.filter((each) => each < end), end } : ahead;
}

export function isFinishedAhead({ unfinished, end }: FinishedAhead, offset: bigint): boolean {
  let [low, high] = [0, unfinished.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((unfinished[middle] as bigint) < offset) low = middle + 1;
    else high = middle;
  }
  return offset < end && unfinished[low] !== offset;
}
