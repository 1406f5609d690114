/** Consumers commit every 5 seconds by default, so a rate over a much shorter time would jump between 0 and a peak. */
const WINDOW_MS = 60_000;

export interface Offsets {
  readonly currentOffset: bigint | null;
  readonly logEndOffset: bigint | null;
}

/** In offsets a second. Null until there are two samples. */
export interface Rates {
  readonly consumeRate: number | null;
  readonly produceRate: number | null;
}

interface Sample {
  readonly time: number;
  readonly offset: bigint;
}

/** The rates of one partition of one group. */
export class PartitionRates {
  readonly #committed: Sample[] = [];
  readonly #ends: Sample[] = [];

  add(time: number, { currentOffset, logEndOffset }: Offsets): Rates {
    return {
      consumeRate: rateOf(this.#committed, time, currentOffset),
      produceRate: rateOf(this.#ends, time, logEndOffset),
    };
  }
}

function rateOf(samples: Sample[], time: number, offset: bigint | null): number | null {
  if (offset === null) return null;
  // After a reset, or if the topic was recreated, earlier samples say nothing.
  if (offset < (samples.at(-1)?.offset ?? 0n)) samples.length = 0;
  samples.push({ time, offset });
  while (samples.length > 2 && time - (samples[1] as Sample).time >= WINDOW_MS) samples.shift();
  const first = samples[0] as Sample;
  return time > first.time ? (Number(offset - first.offset) * 1000) / (time - first.time) : null;
}

/** Infinity if the lag is not shrinking, and null if that is not known. */
export function secondsToCatchUp(lag: bigint | null, { consumeRate, produceRate }: Rates): number | null {
  if (lag !== null && lag <= 0n) return 0;
  if (lag === null || consumeRate === null || produceRate === null) return null;
  return consumeRate > produceRate ? Number(lag) / (consumeRate - produceRate) : Infinity;
}
