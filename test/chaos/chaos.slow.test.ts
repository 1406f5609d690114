import { afterAll, beforeAll, expect, test } from "vitest";
import { PLANTS } from "./plants.mjs";
import { runChaos, startChaosCluster } from "./run.ts";

let cluster;
beforeAll(async () => {
  cluster = await startChaosCluster();
});
afterAll(() => cluster?.stop());

test("a short run breaks no rule", async () => {
  const { violations, figures } = await runChaos(cluster, { mode: "cooperative", faults: 12, seed: 1 });
  expect(Object.values(violations).flat()).toEqual([]);
  expect(figures.faults).toBe(12);
  expect(figures.acknowledged).toBeGreaterThan(500);
  expect(figures.tenures.killed).toBeGreaterThan(0);
  expect(figures.tenures.revoked).toBeGreaterThan(0);
});

test.concurrent.each(Object.keys(PLANTS))("a bug planted in the members breaks the rule on %s", async (plant) => {
  const { violations } = await runChaos(cluster, { mode: "eager", faults: 0, seed: 1, plant });
  expect(violations[plant]).not.toEqual([]);
});
