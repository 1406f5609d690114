import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PLANTS } from "./plants.mjs";
import { runChaos, startChaosCluster } from "./run.ts";

describe.each([
  [2, "cooperative", Object.keys(PLANTS)],
  [1, "kip-848", []],
] as const)("transaction.version %i, %s", (version, mode, plants) => {
  let cluster;
  beforeAll(async () => {
    cluster = await startChaosCluster(version);
  });
  afterAll(() => cluster?.stop());

  test("a short run breaks no rule", async () => {
    const { violations, figures } = await runChaos(cluster, { mode, faults: 12, seed: 1 });
    expect(Object.values(violations).flat()).toEqual([]);
    expect(figures.faults).toBe(12);
    expect(figures.acknowledged).toBeGreaterThan(500);
    expect(figures.tenures.killed).toBeGreaterThan(0);
    expect(figures.tenures.revoked).toBeGreaterThan(0);
    expect(figures.transactions.protocols).toEqual([version]);
    expect(figures.transactions.abortedBy.choice).toBeGreaterThan(0);
    expect(figures.transactions.output).toBeGreaterThanOrEqual(figures.acknowledged);
  });

  // One at a time: each run has seven processes, and a starved one could break a rule without the bug.
  test.each(plants)("a planted bug breaks the rule on %s", async (plant) => {
    const { violations } = await runChaos(cluster, { mode: "eager", faults: 0, seed: 1, plant });
    expect(violations[plant]).not.toEqual([]);
  });
});
