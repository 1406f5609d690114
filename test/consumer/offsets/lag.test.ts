import { expect, test } from "vitest";
import { logOf, OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

const P0 = partitionOf(0);

test.each(["paused from the start", "paused later", "slow"])(
  "the lag of a partition that is %s is at most 5 s old",
  async (kind) => {
    const value = "x".repeat(1000);
    const broker = new OrdersCluster(logOf(20, [value]), []);
    const consumer = broker.consumer({ "max.partition.fetch.bytes": 2000 });
    if (kind === "paused from the start") consumer.pause([P0]);
    void consumer.run(() => (kind === "slow" ? broker.sleep(600_000) : consumer.pause([P0])));
    const delivered = kind === "paused from the start" ? 0 : 1;

    for (let round = 1; round <= 3; round++) {
      await broker.clock.advance(700);
      broker.append(0, Array(10).fill(value));
      await broker.clock.advance(5000);
      const lag = 20 + 10 * round - delivered;
      expect([consumer.currentLag(P0), consumer.metrics().partitions[0].lag]).toEqual([BigInt(lag), lag]);
    }
  },
);

test("partitions that are being fetched need no lookups for their lag", async () => {
  const broker = new OrdersCluster(logOf(1, ["v"]), []);
  const consumer = broker.consumer();
  void consumer.run(() => {});
  await broker.clock.advance(20_000);

  expect([consumer.currentLag(P0), broker.requestsOf("ListOffsets").length]).toEqual([0n, 1]);
});
