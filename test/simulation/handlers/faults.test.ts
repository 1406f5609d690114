import { expect, test } from "vitest";
import { seedRanges } from "../seeds.ts";
import { playHandlers } from "./schedule.ts";

const SEEDS_IN_TEST = 50;
/** If so many seeds never meet one of these, the simulation has stopped testing it. */
const COMMON_EVENTS = [
  "calls ahead of an unfinished record",
  "partitions taken over with metadata",
  "retries",
  "dead letters",
  "batches narrowed down",
  "batches finished in part",
];

const { ranges, isReplay } = seedRanges("0-49", SEEDS_IN_TEST);

test.each(ranges)("schedules %i to %i break no rule", async (from, to) => {
  const reports = [];
  const reached = new Set<string>();
  for (let seed = from; seed <= to; seed++) {
    const { world, rules } = await playHandlers(seed, (world) => {
      if (isReplay) world.history = [];
    });
    const { violation } = world.checker;
    if (isReplay) console.log(world.history.join("\n"));
    for (const what of Object.keys(rules.counts)) reached.add(what);
    if (!violation) continue;
    reports.push(
      `Seed ${seed} breaks the rule "${violation.rule}": ${violation.detail}\n` +
        `Replay it with: SIMULATION_SEED=${seed} npx vitest run --project unit test/simulation/handlers/faults`,
    );
  }
  if (reports.length > 0) expect.fail(reports.join("\n\n"));
  if (to - from + 1 === SEEDS_IN_TEST) expect([...reached]).toEqual(expect.arrayContaining(COMMON_EVENTS));
});
