import { expect, test } from "vitest";
import { play } from "./schedule.ts";

const SEEDS_PER_TEST = 100;
/** SIMULATION_SEED=17 plays one schedule and prints its history; SIMULATION_SEED=1000-9999 plays a range. */
const [first, last = first] = (process.env.SIMULATION_SEED ?? "0-999").split("-").map(Number);

const withHistory = (world) => {
  world.history = [];
};

for (let from = first; from <= last; from += SEEDS_PER_TEST) {
  const to = Math.min(from + SEEDS_PER_TEST - 1, last);
  test(`schedules ${from} to ${to} break no rule`, async () => {
    for (let seed = from; seed <= to; seed++) {
      const { checker, history } = await play(seed, first === last ? withHistory : undefined);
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
