import { expect, test } from "vitest";
import { play } from "./schedule.ts";
import { seedRanges } from "./seeds.ts";

const { ranges, isReplay } = seedRanges("0-999", 100);

const withHistory = (world) => {
  world.history = [];
};

for (const [from, to] of ranges) {
  test(`schedules ${from} to ${to} break no rule`, async () => {
    for (let seed = from; seed <= to; seed++) {
      const { checker, history } = await play(seed, isReplay ? withHistory : undefined);
      if (history) console.log(history.join("\n"));
      if (!checker.violation) continue;
      expect.fail(
        `Seed ${seed} breaks the rule "${checker.violation.rule}": ${checker.violation.detail}\n` +
          `Replay it with: SIMULATION_SEED=${seed} npx vitest run --project unit test/simulation/simulation.test.ts`,
      );
    }
  });
}

test("a seed gives the same history every time, and another seed does not", async () => {
  const historyOf = async (seed: number) => (await play(seed, withHistory)).history.join("\n");
  for (let seed = 0; seed < 12; seed++) {
    const history = await historyOf(seed);
    expect(await historyOf(seed + 3)).not.toBe(history);
    expect(await historyOf(seed)).toBe(history);
  }
});
