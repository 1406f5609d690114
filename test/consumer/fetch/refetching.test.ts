import { expect, test } from "vitest";
import { logOf, OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

test.each([false, true])("pause and resume round each poll fetch nothing twice (gzip: %s)", async (gzip) => {
  const log = logOf(5, Array(20).fill("x".repeat(10_000)), { gzip });
  const broker = new OrdersCluster(log, log, log);
  const consumer = broker.consumer({ "max.poll.records": 7, "fetch.buffer.max.bytes": gzip ? 300_000 : 8 << 20 });
  // Kafka cuts a response's last batch off at the limit, and that piece has to come again.
  let cutOff = 0;
  broker.editFetch = (answer) => {
    cutOff += answer.records.length % log[0].length;
    return answer;
  };
  for (let count = 0; count < 300; ) {
    const records = await consumer.next();
    expect(records).not.toEqual([]);
    count += records.length;
    const partitions = records.map(({ partition }) => partitionOf(partition));
    consumer.pause(partitions);
    broker.clock.after(20, () => consumer.resume(partitions));
  }

  expect(consumer.metrics().bytes.total - cutOff).toBe(3 * Buffer.concat(log).length);
});

test.each(["slow", "paused"])("40 %s partitions do not shrink the fetches of a fast one", async (kind) => {
  const log = logOf(200, ["x".repeat(16_000)]);
  const broker = new OrdersCluster(log, ...Array(40).fill(log));
  const consumer = broker.consumer({ "fetch.buffer.max.bytes": 8 << 20, "max.partition.fetch.bytes": 256 << 10 });
  let [fetches, count] = [0, 0];
  broker.editFetch = (answer, { partition }) => {
    if (partition === 0 && answer.records.length > 0) fetches++;
    return answer;
  };
  void consumer.run(({ partition }) => {
    if (partition === 0) count++;
    else if (kind === "slow") return broker.sleep(10_000);
    else consumer.pause([partitionOf(partition)]);
  });
  await broker.until(() => count === 200, 2000);

  // 13 full ones, and a few while its window grows.
  expect(fetches).toBeLessThanOrEqual(18);
});
