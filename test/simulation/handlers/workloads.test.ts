import { expect, test } from "vitest";
import { seedRanges } from "../seeds.ts";
import { Trial } from "./trial.ts";

const { ranges, isReplay } = seedRanges("0-10", 2);

test.each(ranges)("workloads %i to %i break no rule", async (from, to) => {
  const reports = [];
  for (let seed = from; seed <= to; seed++) {
    const trial = new Trial(seed);
    const { world, workload } = trial;
    if (isReplay) world.history = [];
    await trial.play();
    const { violation } = world.checker;
    if (isReplay) console.log(world.history.join("\n"));
    if (!violation && workload.theme === "a stuck key fills the metadata")
      expect(trial.rules.counts).toHaveProperty(["commits with metadata over half the limit"]);
    if (!violation) continue;
    reports.push(
      `Seed ${seed} breaks the rule "${violation.rule}": ${violation.detail}\n` +
        `Its workload (${world.protocol}): ${JSON.stringify(workload)}\n` +
        `Replay it with: SIMULATION_SEED=${seed} npx vitest run --project unit test/simulation/handlers/workloads`,
    );
  }
  if (reports.length > 0) expect.fail(reports.join("\n\n"));
});
