import { expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { OrdersCluster, partitionOf } from "../support/orders-cluster.ts";

const P0 = partitionOf(0);
const at = (offset) => [{ ...P0, offset }];

/** The first commits are refused with these codes. */
function setUp(...codes) {
  const broker = new OrdersCluster([]);
  const { OffsetCommit } = broker.handlers;
  broker.handlers.OffsetCommit = (request) => {
    const errorCode = codes.shift();
    return errorCode
      ? { topics: [{ ...request.body.topics[0], partitions: [{ partitionIndex: 0, errorCode }] }] }
      : OffsetCommit(request);
  };
  const sent = () => broker.requestsOf("OffsetCommit").map(({ body }) => body.topics[0].partitions[0].committedOffset);
  return { broker, sent, consumer: broker.consumer({ "group.id": "g", "enable.auto.commit": false }) };
}

test("commitSync retries, and follows a coordinator that has moved", async () => {
  const { broker, consumer, sent } = setUp(errorCodes.COORDINATOR_LOAD_IN_PROGRESS, errorCodes.NOT_COORDINATOR);
  await broker.clock.until(consumer.commitSync(at(5)));
  expect([sent(), broker.requestsOf("FindCoordinator").length]).toEqual([[5n, 5n, 5n], 2]);
});

test("a timeout names the last failure behind it", async () => {
  const { broker, consumer } = setUp(...Array(50).fill(errorCodes.COORDINATOR_LOAD_IN_PROGRESS));
  await expect(broker.clock.until(consumer.commitSync(at(5), { timeoutMs: 1000 }))).rejects.toMatchObject({
    code: "TIMEOUT",
    message: expect.stringMatching(/^Committing offsets timed out after 1000 ms.*COORDINATOR_LOAD_IN_PROGRESS/),
    cause: { code: "COORDINATOR_LOAD_IN_PROGRESS" },
  });
});

test("commitAsync never retries, and its failure is logged whether or not it is awaited", async () => {
  const { broker, consumer, sent } = setUp(
    errorCodes.COORDINATOR_LOAD_IN_PROGRESS,
    errorCodes.OFFSET_METADATA_TOO_LARGE,
  );
  consumer.commitAsync(at(5));
  await broker.clock.advance(10_000);
  await expect(broker.clock.until(consumer.commitAsync(at(6)))).rejects.toMatchObject({
    code: "OFFSET_METADATA_TOO_LARGE",
    ...P0,
  });
  expect(sent()).toEqual([5n, 6n]);
  expect(consumer.warnings).toEqual([
    expect.stringContaining("COORDINATOR_LOAD"),
    expect.stringContaining("offset.metadata.max.bytes"),
  ]);
});

test("a retry does not overwrite a commit that was asked for later", async () => {
  const { broker, consumer, sent } = setUp(errorCodes.COORDINATOR_LOAD_IN_PROGRESS);
  await broker.clock.until(Promise.all([consumer.commitSync(at(5)), consumer.commitAsync(at(9))]));
  expect([sent(), broker.committed.get(0)]).toEqual([[5n, 9n], 9n]);
});

test("a burst of commits shares requests and settles in order, before a later lookup or close", async () => {
  const { broker, consumer, sent } = setUp();
  const settled = [];
  for (let offset = 1; offset <= 100; offset++) consumer.commitAsync(at(offset)).then(() => settled.push(offset));
  expect((await broker.clock.until(consumer.committed([P0])))[0].offset).toBe(100n);
  consumer.commitAsync(at(101));
  await broker.clock.until(consumer.close());
  expect(sent()).toEqual([1n, 100n, 101n]);
  expect(settled).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
});

test("a commit whose metadata is refused fails alone", async () => {
  const { broker, consumer } = setUp();
  const commits = [at(1), at(2), [{ ...P0, offset: 3, metadata: "x".repeat(40_000) }]].map((offsets) =>
    consumer.commitSync(offsets),
  );
  const outcomes = await broker.clock.until(Promise.allSettled(commits));
  expect([outcomes.map(({ status }) => status), broker.committed.get(0)]).toEqual([
    ["fulfilled", "fulfilled", "rejected"],
    2n,
  ]);
});

test("a commit that is aborted while it queues is not sent", async () => {
  const { broker, consumer, sent } = setUp();
  const controller = new AbortController();
  consumer.commitAsync(at(1));
  const aborted = consumer.commitSync(at(2), { signal: controller.signal });
  controller.abort();
  await expect(aborted).rejects.toMatchObject({ code: "ABORTED" });
  await broker.clock.advance(1000);
  expect(sent()).toEqual([1n]);
});
