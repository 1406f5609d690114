/** The seeds to play, in ranges of one test each. SIMULATION_SEED=17 replays one; SIMULATION_SEED=1000-9999 plays those. */
export function seedRanges(byDefault: string, perTest: number) {
  const [first, last = first] = (process.env.SIMULATION_SEED ?? byDefault).split("-").map(Number);
  const ranges: [from: number, to: number][] = [];
  for (let from = first; from <= last; from += perTest) ranges.push([from, Math.min(from + perTest - 1, last)]);
  return { ranges, isReplay: first === last };
}
