import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { valuesOf } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf, valuesFrom } from "../../support/orders-cluster.ts";

const logWith = (...values) => [batch(values)];
const FRESH = { "metadata.max.age.ms": 1000, "auto.offset.reset": "latest" };

const READERS = {
  "a list": (broker, config) => broker.member(config),
  "a pattern": (broker, config) => broker.member(config, {}, /^ord/),
  assign(broker, config) {
    const consumer = broker.unassignedConsumer(config);
    consumer.assign([partitionOf(0), partitionOf(1)]);
    return consumer;
  },
};

const CHANGES = {
  created: (broker) => broker.create(logWith("a", "b")),
  grown: (broker) => broker.addPartition(logWith("a", "b")),
  recreated: (broker) => broker.recreate(logWith("a", "b")),
};

describe.each(Object.keys(READERS))("reading by %s, at latest", (reader) => {
  async function readThrough(change, config = {}) {
    const broker = new OrdersCluster(logWith("old"));
    if (change === "created") broker.deleteTopic();
    const consumer = READERS[reader](broker, { ...FRESH, ...config });
    const values = valuesFrom(consumer);
    await broker.clock.advance(3000);
    CHANGES[change](broker);
    await broker.clock.advance(8000);
    return { values, warnings: consumer.warnings.join("\n") };
  }

  test.each(Object.keys(CHANGES))("a topic that is %s is read from its beginning", async (change) => {
    expect((await readThrough(change)).values).toEqual(["a", "b"]);
  });

  test.each(Object.keys(CHANGES))("a topic that is %s can be skipped by a setting, with a warning", async (change) => {
    expect(await readThrough(change, { "auto.offset.reset.new.partitions": "latest" })).toEqual({
      values: [],
      warnings: expect.stringContaining("offsets 0 to 1 are skipped"),
    });
  });
});

test("a partition above all that the group has committed is new, and what one below skips is warned of", async () => {
  const broker = new OrdersCluster(logWith("below"), logWith("done", "next"), logWith("above"));
  broker.commit(1, 1n);
  const consumer = broker.member();

  expect(valuesOf(await consumer.drain()).sort()).toEqual(["above", "next"]);
  expect(consumer.warnings).toEqual([
    expect.stringMatching(/orders-2 .* counts as new/),
    expect.stringMatching(/none for orders-0.* offsets 0 to 0 are skipped/),
  ]);
});

test.each([
  ["warns of what it skips", ["payments"], logWith("a", "b"), [/none for orders-0.* offsets 0 to 1 are skipped/]],
  ["is quiet if the topic is empty", ["payments"], [], []],
  ["is quiet if the group is new", [], logWith("a", "b"), []],
])("a group that starts a topic at latest %s", async (_, committedTopics, log, warnings) => {
  const broker = new OrdersCluster(log, { topics: { payments: 1 } });
  const earlier = broker.unassignedConsumer({ "group.id": "g" });
  await broker.clock.until(earlier.commitSync(committedTopics.map((topic) => ({ topic, partition: 0, offset: 7n }))));
  const consumer = broker.member();

  expect(await consumer.drain()).toEqual([]);
  expect(consumer.warnings).toEqual(warnings.map((warning) => expect.stringMatching(warning)));
});

describe.each(["range", "cooperative-sticky"])("two members of a new group at latest, with %s", (strategy) => {
  const config = { "partition.assignment.strategy": strategy, "heartbeat.interval.ms": 500 };

  test.each([0, 3, 9, 20, 1000])("started %i ms apart, take no partition for new", async (gapMs) => {
    const broker = new OrdersCluster(...Array.from({ length: 4 }, () => logWith("old")));
    const first = broker.member(config);
    const values = [valuesFrom(first)];
    await broker.clock.advance(gapMs);
    // Slow to look up its offsets, so the other's commits are there by then.
    const second = broker.member(config, { onPartitionsAssigned: () => broker.sleep(200) });
    values.push(valuesFrom(second));
    await broker.clock.advance(4000);

    expect([first, second].map((member) => member.assignment().length)).toEqual([2, 2]);
    expect([values.flat(), [...broker.committed.values()]]).toEqual([[], [1n, 1n, 1n, 1n]]);
  });

  test("take no partition for new when the coordinator is slow to list one's offsets", async () => {
    const broker = new OrdersCluster(...Array.from({ length: 4 }, () => logWith("old")));
    const fault = broker.kafka.fail({ api: "OffsetFetch", clientId: "second", error: "COORDINATOR_LOAD_IN_PROGRESS" });
    const first = broker.member(config);
    const second = broker.member({ ...config, "client.id": "second" });
    // Its SyncGroup response comes late, as that of a member far from the coordinator does.
    const { SyncGroup } = broker.handlers;
    broker.handlers.SyncGroup = async (request) => {
      const response = await SyncGroup(request);
      if (request.clientId === "second") await broker.sleep(50);
      return response;
    };
    const values = [first, second].map(valuesFrom);
    await broker.clock.advance(4000);

    expect(fault.hits).toBe(1);
    expect([values.flat(), [...broker.committed.values()]]).toEqual([[], [1n, 1n, 1n, 1n]]);
  });
});

describe("where a new group starts at latest", () => {
  test("is committed before the first record is delivered, however slow the commit", async () => {
    const broker = new OrdersCluster(logWith("old"));
    const { OffsetCommit } = broker.handlers;
    broker.handlers.OffsetCommit = (request) => broker.sleep(2000).then(() => OffsetCommit(request));
    broker.clock.after(100, () => broker.append(0, ["new"]));

    expect([valuesOf(await broker.member().next()), broker.committed.get(0)]).toEqual([["new"], 1n]);
  });

  test.each([100, 8000])("is not committed while onPartitionsAssigned runs for %i ms, and may seek", async (ms) => {
    const broker = new OrdersCluster(logWith("a", "b"));
    let commitsMeanwhile;
    const onPartitionsAssigned = async ([partition]) => {
      await consumer.position(partition);
      await broker.sleep(ms);
      commitsMeanwhile = [...broker.committed];
      consumer.seek(partition, 1);
    };
    const consumer = broker.member({}, { onPartitionsAssigned });

    expect([valuesOf(await consumer.next(10_000)), commitsMeanwhile]).toEqual([["b"], []]);
  });

  test("is not committed with auto commit off", async () => {
    const broker = new OrdersCluster(logWith("old"));
    broker.clock.after(100, () => broker.append(0, ["new"]));
    const records = await broker.member({ "enable.auto.commit": false }).next();

    expect([valuesOf(records), broker.committed.size]).toEqual([["new"], 0]);
  });
});
