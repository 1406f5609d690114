import { expect, test } from "vitest";
import { seedRanges } from "../seeds.ts";
import { Trial } from "./trial.ts";

const { ranges, isReplay } = seedRanges("0-77", 13);

function play(seed: number, keepsHistory: boolean) {
  const trial = new Trial(seed);
  if (keepsHistory) trial.world.history = [];
  return trial.play();
}

function report(seed: number, { violations, workload, world }: Trial) {
  return [
    ...[...violations].map(([rule, detail]) => `Seed ${seed} breaks the rule "${rule}": ${detail}`),
    `Its workload (${world.protocol}): ${JSON.stringify(workload)}`,
    `Replay it with: SIMULATION_SEED=${seed} npx vitest run --project unit test/simulation/workloads/workloads`,
  ].join("\n");
}

test.each(ranges)("workloads %i to %i break no rule", async (from, to) => {
  const reports = [];
  for (let seed = from; seed <= to; seed++) {
    const trial = await play(seed, isReplay);
    if (isReplay) console.log(trial.world.history.join("\n"));
    if (trial.violations.size > 0) reports.push(report(seed, trial));
  }
  if (reports.length > 0) expect.fail(reports.join("\n\n"));
});

test("a seed gives the same history every time", async () => {
  const historyOf = async (seed: number) => (await play(seed, true)).world.history.join("\n");
  const history = await historyOf(7);
  expect(await historyOf(20)).not.toBe(history);
  expect(await historyOf(7)).toBe(history);
});
