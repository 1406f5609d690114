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

test.each([
  [({ message }) => message, false],
  [async ({ topic, partition: at, message: { value } }) => [topic, at, value], false],
  [
    {
      async eachBatch({ batch }) {
        return batch;
      },
    }.eachBatch,
    true,
  ],
])("a handler written for kafkajs is refused: %s", async (handler, inBatches) => {
  const consumer = new OrdersCluster([]).consumer();
  const run = inBatches ? consumer.runBatches(handler) : consumer.run(handler);
  await expect(run).rejects.toThrow(/The handler takes \{ (message|batch) \}, as in kafkajs/);
});

test.each([
  ({ value: message }) => message,
  ({ value: { id, message } }) => [id, message],
  (record, { message }) => [record, message],
  (records) => records.map(({ message }) => message),
])("a handler that only has such a name elsewhere is accepted: %s", async (handler) => {
  const broker = new OrdersCluster([]);
  await broker.clock.until(broker.consumer().run(handler, { signal: AbortSignal.abort() }));
});
