// What real brokers show only by chance: a moment in which the metadata is behind the log.
import { expect, test } from "vitest";
import { valuesOf } from "../support/consumers.ts";
import { GROUP, OrdersCluster, partitionOf } from "../support/orders-cluster.ts";

/** Broker 1 leads in epoch 0, and has "a" and "b". */
function firstEpoch() {
  const log = new OrdersCluster([], { brokers: 2 });
  log.append(0, ["a", "b"]);
  return log;
}

/** Broker 2 leads in epoch 1, and adds "c" and "d". */
function secondEpoch(log) {
  log.kafka.moveLeader(partitionOf(), 2);
  log.append(0, ["c", "d"]);
}

function committedAt(log, offset: bigint, leaderEpoch: number) {
  log.commit(0, offset, "", leaderEpoch);
  return log.consumer({ "group.id": GROUP });
}

test("a hinted leader is checked and read while Metadata goes unanswered", async () => {
  const log = firstEpoch();
  const consumer = log.consumer();
  expect(valuesOf(await consumer.next())).toEqual(["a", "b"]);

  log.handlers.Metadata = () => undefined;
  secondEpoch(log);
  expect(valuesOf(await consumer.next())).toEqual(["c", "d"]);
  expect(log.requestsOf("OffsetForLeaderEpoch").map(({ brokerId }) => brokerId)).toEqual([2]);
});

test("a commit from a later epoch than the metadata's waits for the metadata, and is not reset", async () => {
  const log = firstEpoch();
  const consumer = committedAt(log, 3n, 1);
  // The brokers that it asks hear of the election three seconds late.
  log.clock.after(3000, () => secondEpoch(log));
  expect(valuesOf(await consumer.drain())).toEqual(["d"]);
  // The end offset is looked up for the lag. A reset would look up the earliest, -2.
  expect(log.requestsOf("ListOffsets").map(({ body }) => body.topics[0].partitions[0].timestamp)).not.toContain(-2n);
});

test("a commit from an epoch that never comes is reset in the end, with a warning", async () => {
  const log = firstEpoch();
  secondEpoch(log);
  const consumer = committedAt(log, 3n, 70);
  expect(valuesOf(await consumer.next(120_000))).toContain("a");
  expect(consumer.warnings.at(-1)).toContain("does not know the leader epoch of offset 3");
});
