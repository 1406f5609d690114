import { expect, test } from "vitest";
import { batch } from "../../../support/batches.ts";
import { numbered } from "../../../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../../../support/orders-cluster.ts";

test.each(["key", "none"])("under the order %s, the lag is the number of unfinished records", async (order) => {
  const broker = new OrdersCluster([batch(numbered(30).map((value, at) => ({ key: `k${at % 3}`, value })))]);
  const consumer = broker.consumer();
  let handled = 0;
  void consumer.run(() => broker.sleep(1000).then(() => handled++), { order, concurrency: 5 });
  await broker.clock.advance(500);
  for (let second = 0; second < 12; second++) {
    expect([consumer.currentLag(partitionOf(0)), consumer.metrics().partitions[0].lag]).toEqual([
      BigInt(30 - handled),
      30 - handled,
    ]);
    await broker.clock.advance(1000);
  }
  expect(handled).toBe(30);
});
