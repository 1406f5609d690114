import { expect, test } from "vitest";
import { seedRanges } from "../seeds.ts";
import { playHandlers } from "./schedule.ts";

const { ranges, isReplay } = seedRanges("0-99", 50);

test.each(ranges)("schedules %i to %i break no rule", async (from, to) => {
  const reports = [];
  for (let seed = from; seed <= to; seed++) {
    const { world } = await playHandlers(seed, (world) => {
      if (isReplay) world.history = [];
    });
    const { violation } = world.checker;
    if (isReplay) console.log(world.history.join("\n"));
    if (!violation) continue;
    reports.push(
      `Seed ${seed} breaks the rule "${violation.rule}": ${violation.detail}\n` +
        `Replay it with: SIMULATION_SEED=${seed} npx vitest run --project unit test/simulation/handlers/faults`,
    );
  }
  if (reports.length > 0) expect.fail(reports.join("\n\n"));
});
