import { describe, inject, onTestFinished, test } from "vitest";
import { likeTheTestCluster } from "./cluster.ts";
import { expectSameAnswers } from "./differential/compare.ts";
import { SCENARIOS } from "./differential/scenarios.ts";

/** One seed, or a range such as 0-99. */
const [first, last = first] = (process.env.DIFFERENTIAL_SEED ?? "0-2").split("-").map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, at) => first + at);

describe.each(Object.keys(SCENARIOS))("%s: the in-memory Kafka answers as the real one does", (scenario) => {
  test.each(seeds)("seed %i", async (seed) => {
    const kafka = likeTheTestCluster();
    onTestFinished(() => kafka.close());
    await expectSameAnswers(SCENARIOS[scenario], seed, inject("cluster").bootstrapServers, await kafka.listen());
  });
});
