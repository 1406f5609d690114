import { expect, test } from "vitest";
import { OrdersCluster } from "../support/orders-cluster.ts";

test.each(["retry", "deadLetter", "concurrency", "order", "onError", "transaction", "signal"])(
  "%s in the configuration is an error that points to run",
  (key) => {
    expect(() => new OrdersCluster().unassignedConsumer({ [key]: {} })).toThrow(
      `consumer.run(handler, { ${key}: ... })`,
    );
  },
);

test("a read or a seek after assigning the partitions of a misspelt topic says to check its name", async () => {
  const broker = new OrdersCluster([]);
  const consumer = broker.unassignedConsumer();
  consumer.assign(await broker.clock.until(consumer.partitionsFor("ordres")));
  expect(() => consumer.untilEnd()).toThrow("check the topic's name");
  await expect(consumer.seekToTime(0)).rejects.toThrow("check the topic's name");
});
