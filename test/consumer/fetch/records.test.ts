import { expect, test } from "vitest";
import { batch, marker, withCrc } from "../../support/batches.ts";
import { valuesOf } from "../../support/consumers.ts";
import { logOf, OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

const withHeaders = (count) => ({ value: "v", headers: Array(count).fill(["", null]) });

test("a record may have 100,000 headers, and one more is refused with a way to go on", async () => {
  const broker = new OrdersCluster([]);
  for (const count of [100_000, 100_001, 0]) broker.append(0, [withHeaders(count)], { gzip: true });
  const consumer = broker.consumer();
  expect((await consumer.next()).map(({ headers }) => headers.length)).toEqual([100_000]);
  await expect(consumer.next()).rejects.toMatchObject({
    code: "TOO_MANY_HEADERS",
    offset: 1n,
    message: expect.stringMatching(/100001 headers, and the limit is 100000.*seek to 2/),
  });
  consumer.seek(partitionOf(0), 2);

  expect(valuesOf(await consumer.drain())).toEqual(["v"]);
});

test.each([
  ["headers", [withHeaders(1000)], 1000],
  ["records", Array(500).fill(""), 500],
])("decoded %s count in bufferedBytes", async (_, records, objectCount) => {
  const broker = new OrdersCluster(logOf(1, records, { gzip: true }));
  const consumer = broker.consumer();
  void consumer.run(() => new Promise(() => {}));
  await broker.clock.advance(100);
  // Otherwise the room for the next fetch would count too.
  consumer.pause([partitionOf(0)]);
  await broker.clock.advance(1000);

  expect(consumer.metrics().bufferedBytes).toBeGreaterThan(objectCount * 100);
  expect(consumer.metrics().bufferedBytes).toBeLessThan(objectCount * 400);
});

test("batches with many headers are decoded only as far as the budget goes", async () => {
  const broker = new OrdersCluster(logOf(20, [withHeaders(2000)], { gzip: true }));
  const { length } = await broker.consumer({ "fetch.buffer.max.bytes": 2 << 20 }).next();

  expect(length).toBeGreaterThan(0);
  expect(length * 2000 * 100).toBeLessThanOrEqual(2 << 20);
});

test("one batch goes over the budget by no more headers than one record may have", async () => {
  const broker = new OrdersCluster(logOf(1, Array(6).fill(withHeaders(25_000)), { gzip: true }));
  const { length } = await broker.consumer({ "fetch.buffer.max.bytes": 2 << 20 }).next();

  expect(length).toBeGreaterThan(0);
  expect(length * 25_000).toBeLessThanOrEqual(100_000);
});

test.each([
  ["key", 65, { key: null, value: "v" }],
  ["value", 66, { key: null, value: null }],
])("any negative %s length means null, as in Java", async (_, at, record) => {
  const bytes = batch([record]);
  // The varints of -1 and -2.
  expect(bytes[at]).toBe(1);
  bytes[at] = 3;

  expect(await new OrdersCluster([withCrc(bytes)]).consumer().drain()).toMatchObject([record]);
});

test.each([
  [undefined, 1, ["kept"]],
  ["read_uncommitted", 0, ["aborted", "kept"]],
])("with isolation.level %s, requests carry level %i", async (level, code, expected) => {
  const broker = new OrdersCluster([
    batch(["aborted"], { transaction: { producerId: 7n } }),
    marker("abort", 7n, { baseOffset: 1n }),
    batch(["kept"], { baseOffset: 2n }),
  ]);

  expect(valuesOf(await broker.consumer({ "isolation.level": level }).drain())).toEqual(expected);
  for (const api of ["Fetch", "ListOffsets"]) expect(broker.requestsOf(api)[0].body.isolationLevel).toBe(code);
});
