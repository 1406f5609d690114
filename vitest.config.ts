import { availableParallelism } from "node:os";
import zlib from "node:zlib";
import { configDefaults, defineConfig } from "vitest/config";

const BROKER = "test/**/*.broker.test.ts";
const SLOW = "test/**/*.slow.test.ts";
/** They read the records of `__consumer_offsets`, or compare the in-memory Kafka with a real one. */
const NEED_REAL_KAFKA = ["test/cli/offsets-topic.broker.test.ts", "test/testing/**"];
/** Tests of what docs/in-memory.md lists as not modelled. */
const NOT_MODELLED = [
  "a broker's configs are read as kafka-configs reads them",
  "groups, client metrics and loggers have configs too",
  "a refusal does not quote a secret",
  "a share group is named as that",
  "an API that carries no address passes unchanged",
  ...("zstdCompressSync" in zlib ? [] : ["batches that the broker compressed with zstd"]),
];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [...configDefaults.exclude, BROKER, SLOW],
          // A test of a hundred simulations takes over 10 s on a core of its own.
          testTimeout: 60_000,
          // The default leaves one core free, which is half of a small machine.
          maxWorkers: availableParallelism(),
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
        // The same files again, against the in-memory Kafka.
        test: {
          name: "in-memory",
          include: [BROKER],
          exclude: [...configDefaults.exclude, ...NEED_REAL_KAFKA],
          testNamePattern: new RegExp(`^(?!.*(?:${NOT_MODELLED.join("|")}))`),
          globalSetup: "test/testing/global-setup.ts",
          testTimeout: 60_000,
          hookTimeout: 60_000,
          maxWorkers: 3,
          sequence: { groupOrder: 3 },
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
