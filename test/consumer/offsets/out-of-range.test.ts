import { describe, expect, test } from "vitest";
import { errorCodes } from "../../../src/protocol/error-codes.ts";
import { batch } from "../../support/batches.ts";
import { valuesOf } from "../../support/consumers.ts";
import { logOf, OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

const P0 = partitionOf(0);
const OLD = { value: "old", timestamp: 0 };
const KEPT = [3n, 4n, 5n];

/** Offsets 3 to 5 are left. */
function setUp(reset, override) {
  const broker = new OrdersCluster(logOf(6, [OLD]));
  broker.kafka.deleteRecords(P0, 3);
  const config = { "group.id": "g", "auto.offset.reset": reset, "auto.offset.reset.out.of.range": override };
  return { broker, consumer: broker.consumer(config) };
}

const outcomeOf = (consumer) =>
  consumer.drain().then(
    (records) => records.map(({ offset }) => offset),
    ({ code }) => code,
  );

describe.each([2n, 100n])("offset %s is out of range", (offset) => {
  test.each([
    [undefined, undefined, KEPT, []],
    ["latest", undefined, KEPT, []],
    ["earliest", undefined, KEPT, KEPT],
    ["by_duration:PT1H", undefined, KEPT, []],
    ["none", undefined, "OFFSET_OUT_OF_RANGE", "OFFSET_OUT_OF_RANGE"],
    ["earliest", "latest", [], []],
    ["none", "earliest", KEPT, KEPT],
    ["latest", "none", "OFFSET_OUT_OF_RANGE", "OFFSET_OUT_OF_RANGE"],
  ])("with auto.offset.reset %s and the override %s", async (reset, override, ifCommitted, ifSought) => {
    const committed = setUp(reset, override);
    committed.broker.commit(0, offset);
    expect(await outcomeOf(committed.consumer)).toEqual(ifCommitted);

    const sought = setUp(reset, override);
    sought.consumer.seek(P0, offset);
    expect(await outcomeOf(sought.consumer)).toEqual(ifSought);
  });
});

test("the warning says which offsets are gone", async () => {
  const { broker, consumer } = setUp();
  broker.commit(0, 1n);
  await consumer.drain();

  expect(consumer.warnings).toEqual([expect.stringMatching(/orders-0.*offsets 1 to 2 are no longer in the log/)]);
});

test("retention that overtakes a reader goes on from the log's start, though the reader began with a seek", async () => {
  const { broker, consumer } = setUp();
  consumer.seek(P0, 4);
  await consumer.drain();
  for (const value of ["gone", "kept"]) broker.append(0, [value]);
  broker.kafka.deleteRecords(P0, 7);

  expect(valuesOf(await consumer.drain())).toEqual(["kept"]);
});

test.each([1, 2])("by_duration delivers a record that arrives after its lookup number %i", async (number) => {
  const broker = new OrdersCluster([batch([OLD])]);
  broker.hook("ListOffsets", async (_, usual) => {
    const response = await usual();
    if (broker.requestsOf("ListOffsets").length === number)
      broker.append(0, [{ value: "new", timestamp: broker.clock.wallTime() }]);
    return response;
  });

  expect(valuesOf(await broker.consumer({ "auto.offset.reset": "by_duration:PT1H" }).drain())).toEqual(["new"]);
});

describe.each(["UNKNOWN_SERVER_ERROR", "INVALID_REQUEST", "a code of the future"])("%s", (name) => {
  const errorCode = errorCodes[name] ?? 9999;

  test("from ListOffsets is retried", async () => {
    const broker = new OrdersCluster([batch(["v"])]);
    const { ListOffsets } = broker.handlers;
    broker.handlers.ListOffsets = async (request) => {
      const response = await ListOffsets(request);
      if (broker.requestsOf("ListOffsets").length < 3) response.topics[0].partitions[0].errorCode = errorCode;
      return response;
    };

    expect(valuesOf(await broker.consumer().next())).toEqual(["v"]);
  });

  test("from OffsetForLeaderEpoch is retried", async () => {
    const broker = new OrdersCluster([batch(["a", "b"])], { brokers: 2 });
    broker.commit(0, 1n, "", 0);
    broker.elect(0);
    const codes = [errorCode, errorCode];
    broker.hook("OffsetForLeaderEpoch", async (_, usual) => {
      const response = await usual();
      if (codes.length > 0) response.topics[0].partitions[0].errorCode = codes.shift();
      return response;
    });

    expect([valuesOf(await broker.consumer({ "group.id": "g" }).next()), codes]).toEqual([["b"], []]);
  });
});
