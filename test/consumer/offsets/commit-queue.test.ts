import { describe, expect, test } from "vitest";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

const at = (offset, metadata = "", partition = 0) => [{ ...partitionOf(partition), offset, metadata }];

/** The broker takes up to 4,096 characters of metadata, as Kafka does by default. `stored` lists what it took. */
function setUp() {
  const broker = new OrdersCluster([], []);
  const stored = [];
  broker.hook("OffsetCommit", async ({ body }, usual) => {
    const answer = await usual();
    for (const [at, { partitionIndex, committedOffset, committedMetadata }] of body.topics[0].partitions.entries())
      if (!answer.topics[0].partitions[at].errorCode)
        stored.push([partitionIndex, Number(committedOffset), committedMetadata]);
    return answer;
  });
  return { broker, stored, consumer: broker.consumer({ "group.id": "g", "enable.auto.commit": false }) };
}

test("later commits with metadata replace queued ones, however many there are at close", async () => {
  const { broker, consumer, stored } = setUp();
  const commits = Array.from({ length: 10_000 }, (_, offset) => consumer.commitAsync(at(offset, `m${offset}`)));
  await broker.clock.until(Promise.all([consumer.close(), ...commits]));

  expect(stored).toEqual([
    [0, 0, "m0"],
    [0, 9999, "m9999"],
  ]);
});

test("a long queue of commits with metadata fails without recursion when the time to close runs out", async () => {
  const { broker, consumer } = setUp();
  broker.handlers.OffsetCommit = () => {};
  const commits = Array.from({ length: 10_000 }, (_, offset) => consumer.commitAsync(at(offset, `m${offset}`)));
  await broker.clock.until(consumer.close(100));
  const outcomes = await broker.clock.until(Promise.allSettled(commits));

  expect(new Set(outcomes.map(({ reason }) => reason?.code))).toEqual(new Set(["CLOSED"]));
});

describe("metadata that is too large fails its own commit only", () => {
  const LARGE = "x".repeat(5000);
  const REFUSED = "OFFSET_METADATA_TOO_LARGE";

  test.each([
    ["the last of a partition", [at(2, "b"), at(3, LARGE)], [undefined, REFUSED], [0, 2, "b"]],
    ["several", [at(2, "b"), at(3, LARGE), at(4, LARGE + LARGE)], [undefined, REFUSED, REFUSED], [0, 2, "b"]],
    ["that of another partition", [at(2, LARGE, 1), at(3, "c")], [REFUSED, undefined], [0, 3, "c"]],
  ])("%s", async (_, queued, codes, last) => {
    const { broker, consumer, stored } = setUp();
    void consumer.commitAsync(at(1, "a"));
    const outcomes = await broker.clock.until(Promise.allSettled(queued.map((each) => consumer.commitSync(each))));

    expect([outcomes.map(({ reason }) => reason?.code), stored]).toEqual([codes, [[0, 1, "a"], last]]);
  });

  test("the commit that is sent again does not undo a later one of another partition", async () => {
    const { broker, consumer, stored } = setUp();
    const queued = [at(1), [...at(2), ...at(2, "", 1)], at(3, LARGE), at(9, "", 1)];
    await broker.clock.until(Promise.allSettled(queued.map((each) => consumer.commitSync(each))));

    expect([0, 1].map((wanted) => stored.findLast(([partition]) => partition === wanted)[1])).toEqual([2, 9]);
  });
});

describe.each(["TIMEOUT", "ABORTED"])("a commit that has failed with %s is not sent", (code) => {
  test.each(["FindCoordinator", "ApiVersions"])("after a slow %s, and the one behind it is", async (api) => {
    const { broker, consumer, stored } = setUp();
    const answer = broker.handlers[api];
    broker.handlers[api] = (request) => broker.sleep(2000).then(() => answer(request));
    const stop = new AbortController();
    broker.clock.after(1000, () => stop.abort());
    const given = consumer.commitSync(at(5), code === "TIMEOUT" ? { timeoutMs: 1000 } : { signal: stop.signal });
    const other = consumer.commitSync(at(7, "", 1));
    await expect(broker.clock.until(given)).rejects.toMatchObject({ code });
    await broker.clock.until(other);
    await broker.clock.advance(10_000);

    expect(stored).toEqual([[1, 7, ""]]);
  });
});

test.each([
  [undefined, true],
  [true, true],
  [false, undefined],
])("with enable.auto.commit %s, groupMetadata's autoCommit is %s", (setting, expected) => {
  const consumer = new OrdersCluster([]).consumer({ "group.id": "g", "enable.auto.commit": setting });
  expect(consumer.groupMetadata().autoCommit).toBe(expected);
});
