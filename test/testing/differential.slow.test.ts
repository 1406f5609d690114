import { afterAll, beforeAll, onTestFinished, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { likeTheTestCluster } from "./cluster.ts";
import { expectSameAnswers } from "./differential/compare.ts";
import { routing } from "./differential/routing.ts";

let cluster;
beforeAll(async () => {
  cluster = await startCluster({ brokers: 3 });
});
afterAll(() => cluster?.stop());

test.each([0, 1, 2, 3, 4])(
  "three in-memory brokers answer misdirected requests as real ones do, with seed %i",
  async (seed) => {
    const kafka = likeTheTestCluster({ brokers: 3 });
    onTestFinished(() => kafka.close());
    await expectSameAnswers(routing, seed, cluster.bootstrapServers, await kafka.listen());
  },
);
