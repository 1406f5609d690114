import { describe, expect, inject, onTestFinished, test } from "vitest";
import { likeTheTestCluster } from "./cluster.ts";
import { SCENARIOS, transcriptOf } from "./differential/scenarios.ts";

/** One seed, or a range such as 0-99. */
const [first, last = first] = (process.env.DIFFERENTIAL_SEED ?? "0-2").split("-").map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, at) => first + at);

describe.each(Object.keys(SCENARIOS))("%s: the in-memory Kafka answers as the real one does", (scenario) => {
  test.each(seeds)("seed %i", async (seed) => {
    const kafka = likeTheTestCluster();
    onTestFinished(() => kafka.close());
    const real = await transcriptOf(scenario, seed, inject("cluster").bootstrapServers, true);
    const ours = await transcriptOf(scenario, seed, await kafka.listen(), false);
    // The first difference is the one to read: the later ones may follow from it.
    for (const [at, exchange] of real.entries())
      expect(ours[at], `exchange ${at}: ${exchange.request}`).toEqual(exchange);
    expect(ours).toHaveLength(real.length);
    expect(real.length).toBeGreaterThan(10);
  });
});
