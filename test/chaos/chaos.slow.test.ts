import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PLANTS, SERVICE_PLANTS } from "./plants.mjs";
import { runChaos, startChaosCluster } from "./run.ts";
import { CONCURRENCY } from "./service.mjs";

describe.each([
  [2, "cooperative", PLANTS.plain],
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

  if (version === 2) {
    test("a short run of services breaks no rule", async () => {
      const { violations, figures } = await runChaos(cluster, { mode, group: "services", faults: 12, seed: 1 });
      expect(Object.values(violations).flat()).toEqual([]);
      expect(figures.tenures.killed).toBeGreaterThan(0);
      expect(figures.services.mostAtOnce).toBe(CONCURRENCY);
      expect(figures.services.deadLetters).toBeGreaterThan(0);
      expect(figures.services.commitsWithMetadata).toBeGreaterThan(0);
    });

    // In one run, to save time. service-rules.test.ts shows that each rule is broken by its own bug alone.
    test("planted bugs break the rules on services", async () => {
      const rules = Object.keys(SERVICE_PLANTS);
      const { violations } = await runChaos(cluster, {
        mode,
        group: "services",
        faults: 0,
        seed: 1,
        plant: rules.join(),
      });
      expect(rules.filter((rule) => violations[rule].length > 0)).toEqual(rules);
    });
  }

  if (version === 1) {
    test("a short run of a share group breaks no rule", async () => {
      const { violations, figures } = await runChaos(cluster, { mode, group: "workers", faults: 12, seed: 1 });
      expect(Object.values(violations).flat()).toEqual([]);
      expect(figures.workers.settled).toBeGreaterThan(figures.acknowledged / 2);
      expect(figures.workers.highestDeliveryCount).toBeGreaterThan(1);
    });

    test.each([
      ["loss", ["loss", "commits"]],
      ["redelivery", ["redelivery"]],
    ])("a planted bug in a share group breaks the rule on %s", async (plant, rules) => {
      const { violations } = await runChaos(cluster, { mode, group: "workers", faults: 0, seed: 1, plant });
      expect(rules.filter((rule) => violations[rule].length > 0)).toEqual(rules);
    });
  }

  // One at a time: each run has seven processes, and a starved one could break a rule without the bug.
  test.each(plants)("a planted bug breaks the rule on %s", async (plant) => {
    const { violations } = await runChaos(cluster, { mode: "eager", faults: 0, seed: 1, plant });
    expect(violations[plant]).not.toEqual([]);
  });
});
