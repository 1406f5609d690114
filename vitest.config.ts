import { configDefaults, defineConfig } from "vitest/config";

const BROKER = "test/**/*.broker.test.ts";
const SLOW = "test/**/*.slow.test.ts";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [...configDefaults.exclude, BROKER, SLOW],
          // Property tests may share two cores with a broker.
          testTimeout: 30_000,
        },
      },
      {
        test: {
          name: "broker",
          include: [BROKER],
          globalSetup: "test/support/global-setup.ts",
          testTimeout: 60_000,
          hookTimeout: 60_000,
          // These mostly wait for the broker, so they gain from more workers than there are cores.
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
        },
      },
      {
        // Each file starts its own cluster, and may have to download it first.
        test: {
          name: "slow",
          include: [SLOW],
          testTimeout: 300_000,
          hookTimeout: 300_000,
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
