import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { expect, test } from "vitest";
import { errorCodes } from "../../../src/protocol/error-codes.ts";
import { batch } from "../../support/batches.ts";
import { numbered } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";
import { hiddenStreamOf } from "../../support/streams.ts";

const failOnBad = (value) => {
  if (value === "bad") throw new Error("bad");
  return value;
};

test.each(["handler", "deserializer"])(
  "endless retries of a %s leave the only slot to other partitions",
  async (part) => {
    const broker = new OrdersCluster([batch(["bad"])], [batch(numbered(5))]);
    const deserializer = part === "deserializer" ? (bytes) => failOnBad(Buffer.from(bytes).toString()) : "string";
    const consumer = broker.consumer({ "value.deserializer": deserializer });
    const [handled, attempts] = [[], []];
    const onError = (_error, _record, attempt) => attempts.push(attempt) && "retry";
    void consumer.run(({ value }) => handled.push(failOnBad(value)), { concurrency: 1, onError });
    await broker.clock.advance(1000);
    expect([handled, attempts]).toEqual([numbered(5), [1, 2, 3, 4]]);
  },
);

test("attempts go on counting across a pause", async () => {
  const broker = new OrdersCluster([batch(["bad"])]);
  const consumer = broker.consumer();
  const attempts = [];
  const onError = (_error, record, attempt) => {
    if (attempts.push(attempt) === 3) return "skip";
    consumer.pause([record]);
    broker.clock.after(1000, () => consumer.resume([record]));
    return "retry";
  };
  void consumer.run(({ value }) => failOnBad(value), { onError });
  await broker.clock.advance(5000);
  expect(attempts).toEqual([1, 2, 3]);
});

test("a retry gets the whole batch, whatever the handler did to its array", async () => {
  const broker = new OrdersCluster([batch(numbered(6))]);
  const sizes = [];
  const handler = (records) => sizes.push(records.splice(0).length) === 1 && failOnBad("bad");
  void broker.consumer().runBatches(handler, { onError: () => "retry" });
  await broker.clock.advance(1000);
  expect(sizes).toEqual([6, 6]);
});

test("a partition that is assigned again waits for its earlier handler", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  const consumer = broker.consumer();
  const starts = [];
  void consumer.run(() => starts.push(broker.clock.now()) && broker.sleep(5000));
  await broker.clock.advance(100);
  await broker.clock.until(consumer.unsubscribe());
  consumer.assign([partitionOf(0)]);
  await broker.clock.advance(6000);
  expect(starts).toEqual([starts[0], starts[0] + 5000]);
});

test("a failed run that waits long for another handler logs its error", async () => {
  const broker = new OrdersCluster([batch(["slow"])], [batch(["bad"])]);
  const consumer = broker.consumer();
  const run = consumer.run(({ value }) => failOnBad(value) && broker.sleep(60_000));
  await broker.clock.advance(6000);
  expect(consumer.warnings).toEqual([expect.stringMatching(/when its other handlers have finished.*: bad$/)]);
  await expect(broker.clock.until(run)).rejects.toThrow("bad");
});

test("a generator is refused as a handler", async () => {
  const consumer = new OrdersCluster([]).consumer();
  await expect(consumer.run(async function* () {})).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

test("a stream that fails after a failed commit returns to the last good one", async () => {
  const broker = new OrdersCluster([batch(numbered(400))]);
  const consumer = broker.consumer({ "group.id": "g", "auto.commit.interval.ms": 1000 });
  const { OffsetCommit } = broker.handlers;
  const partitions = [{ partitionIndex: 0, errorCode: errorCodes.COORDINATOR_LOAD_IN_PROGRESS }];
  let count = 0;
  const write = (_record, _encoding, done) => {
    if (++count === 300) broker.handlers.OffsetCommit = ({ body }) => ({ topics: [{ ...body.topics[0], partitions }] });
    broker.clock.after(100, () => done(count === 320 ? new Error("sink") : null));
  };
  const piped = pipeline(hiddenStreamOf(consumer), new Writable({ objectMode: true, write }));
  await expect(broker.clock.until(piped)).rejects.toThrow("sink");
  const lastGood = broker.committed.get(0);
  broker.handlers.OffsetCommit = OffsetCommit;
  await broker.clock.until(consumer.close());
  expect([lastGood > 250n, broker.committed.get(0)]).toEqual([true, lastGood]);
});
