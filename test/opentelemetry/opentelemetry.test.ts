import * as api from "@opentelemetry/api";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createConsumerRecord } from "../../src/index.ts";
import { openTelemetry } from "../../src/opentelemetry/index.ts";
import { batch } from "../support/batches.ts";
import { OrdersCluster, TOPIC } from "../support/orders-cluster.ts";
import { startSdk, sumOf } from "./sdk.ts";

const OLD = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/** Sends the records, and gives the headers of those that were written. The broker refuses one with "bad" in it. */
async function send(options, ...records) {
  const brokers = new OrdersCluster([]);
  brokers.hook("Produce", (request, usual) => {
    const isBad = Buffer.from(request.body.topicData[0].partitionData[0].records).includes("bad");
    return isBad ? brokers.refuse(request, "INVALID_RECORD") : usual();
  });
  const producer = brokers.producer({ interceptors: [openTelemetry(api, options)] });
  for (const record of records) await brokers.clock.until(producer.send(record).catch(() => {}));
  expect(producer.warnings).toEqual([]);
  return brokers.kafka
    .records(TOPIC)
    .map(({ headers }) => headers.map(({ key, value }) => `${key}=${Buffer.from(value)}`));
}

const forwarded = Object.freeze({
  topic: TOPIC,
  value: "a",
  headers: Object.freeze(
    Object.entries({ TraceParent: OLD, own: "1", tracestate: "old=1" }).map(([key, value]) =>
      Object.freeze({ key, value }),
    ),
  ),
});

test("an older context is replaced, and the caller's record is left alone", async () => {
  const { spans } = startSdk();
  const [headers] = await send({}, forwarded);
  const { traceId, spanId } = spans()[0].spanContext();
  expect(headers).toEqual(["own=1", `traceparent=00-${traceId}-${spanId}-01`]);
});

test("headers that are given by name get the context too", async () => {
  startSdk();
  const [headers] = await send({}, { topic: TOPIC, value: "a", headers: { traceparent: OLD, own: "1" } });
  expect(headers).toEqual(["own=1", expect.stringMatching(/^traceparent=00-(?!0af765)/)]);
});

test("with no SDK, a record keeps its headers", async () => {
  expect(await send({}, forwarded)).toEqual([[`TraceParent=${OLD}`, "own=1", "tracestate=old=1"]]);
});

test("a failed send has its code, and by default no text that could quote the record", async () => {
  const { spans, scrape } = startSdk();
  await send({}, { topic: TOPIC, key: "k", value: "bad secret" });
  const [{ attributes, status, events }] = spans();
  expect([attributes["error.type"], status.code]).toEqual(["INVALID_RECORD", api.SpanStatusCode.ERROR]);
  expect([attributes["messaging.kafka.message.key"], status.message, events]).toEqual([undefined, undefined, []]);
  expect(sumOf(await scrape(), "messaging_client_sent_messages_total", { error_type: "INVALID_RECORD" })).toBe(1);
});

test("the options add keys that are text, and exceptions", async () => {
  const { spans } = startSdk();
  const keys = ["żółć", Buffer.from("bytes"), Uint8Array.of(0, 255), null, "k".repeat(1000)];
  await send({ keys: true, exceptions: true }, ...keys.map((key) => ({ topic: TOPIC, key, value: key && "bad" })));
  const attribute = (name) => spans().map(({ attributes }) => attributes[`messaging.kafka.message.${name}`]);
  expect(attribute("key")).toEqual(["żółć", "bytes", undefined, undefined, "k".repeat(256)]);
  expect(attribute("tombstone")).toEqual([undefined, undefined, undefined, true, undefined]);
  expect(spans()[0].events[0].attributes["exception.message"]).toContain("A test has scripted this error.");
});

test("a handler's span never has the reader's span, or that of the record before, as its parent", async () => {
  const { spans } = startSdk();
  const records = [{ value: "a", headers: [["traceparent", OLD]] }, { value: "b" }];
  const broker = new OrdersCluster([batch(records)]);
  const consumer = broker.consumer({ interceptors: [openTelemetry(api)] });
  const stop = new AbortController();
  const run = () => consumer.run(({ value }) => value === "b" && stop.abort(), { signal: stop.signal });
  await broker.clock.until(api.trace.getTracer("test").startActiveSpan("main", run));
  expect(spans().map(({ parentSpanContext }) => parentSpanContext?.spanId)).toEqual(["b7ad6b7169203331", undefined]);
});

test("no headers make the reading of a context fail", () => {
  startSdk();
  const telemetry = openTelemetry(api);
  const header = fc.record({
    key: fc.constantFrom("traceparent", "tracestate", "baggage", "__proto__", ""),
    value: fc.option(fc.uint8Array()),
  });
  const check = (headers) => {
    const last = { key: "traceparent", value: Buffer.from(OLD) };
    const spanOf = (headers) =>
      api.trace.getSpanContext(telemetry.contextOf(createConsumerRecord({ topic: "a", value: null, headers })));
    expect([spanOf(headers), spanOf([...headers, last]).spanId]).toEqual([undefined, "b7ad6b7169203331"]);
  };
  fc.assert(fc.property(fc.array(header), check), { seed: 1 });
});

test("a closed consumer has no lag, and is not asked again", async () => {
  const { scrape } = startSdk();
  const broker = new OrdersCluster([batch(["a", "b", "c"])]);
  const consumer = broker.consumer({ interceptors: [openTelemetry(api)], "max.poll.records": 1 });
  await broker.clock.until(consumer.poll(1000));
  expect(sumOf(await scrape(), "kafka_consumer_records_lag")).toBe(2);
  await broker.clock.until(consumer.close());
  const metrics = vi.spyOn(consumer, "metrics");
  const text = await scrape();
  expect([sumOf(text, "kafka_consumer_records_lag"), metrics.mock.calls]).toEqual([0, []]);
  expect(text).not.toContain("kafka_wire_collection");
});

test("an idle consumer's commits make no spans", async () => {
  const { spans } = startSdk();
  const broker = new OrdersCluster([batch(["a"])]);
  const consumer = broker.consumer({ interceptors: [openTelemetry(api)], "group.id": "g" });
  void consumer.run(() => {});
  await broker.clock.advance(6000);
  const [before, commits] = [spans().length, broker.requestsOf("OffsetCommit").length];
  await broker.clock.advance(20_000);
  expect(broker.requestsOf("OffsetCommit").length).toBeGreaterThan(commits);
  expect([spans().length, spans().at(-1).attributes["messaging.operation.name"]]).toEqual([before, "commit"]);
});

test("a provider that is given is used in place of the global one", async () => {
  const { scrape } = startSdk();
  const meterProvider = new MeterProvider();
  const getMeter = vi.spyOn(meterProvider, "getMeter");
  await send({ meterProvider }, forwarded);
  expect([getMeter.mock.calls.length, sumOf(await scrape(), "messaging_client_sent_messages_total")]).toEqual([
    1,
    undefined,
  ]);
});

test.each([
  [[], "takes the whole API"],
  [[api.trace], "takes the whole API"],
  [[api, { key: true }], 'Did you mean "keys"?'],
  [[api, { keys: "false" }], "keys must be true or false"],
  [[api, { meterProvider: {} }], "must have a method getMeter"],
  [[api, { tracerProvider: null }], "must have a method getTracer"],
])("wrong arguments are refused (%#)", (args, message) => {
  expect(() => openTelemetry(...args)).toThrow(message);
});
