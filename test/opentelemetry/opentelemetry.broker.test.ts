import * as api from "@opentelemetry/api";
import { expect, test } from "vitest";
import { openTelemetry } from "../../src/opentelemetry/index.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker, take } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { startSdk, sumOf } from "./sdk.ts";

const { cluster, admin, consumer: consumerWith } = sharedBroker();

async function setUp(config = {}) {
  const sdk = startSdk();
  const telemetry = openTelemetry(api);
  const [topic, group] = [await admin.createTopic(), uniqueName("group")];
  const producer = testProducer(cluster.bootstrapServers, { interceptors: [telemetry], "client.id": "shop" });
  const consumer = consumerWith({ interceptors: [telemetry], "group.id": group, "client.id": "billing", ...config });
  consumer.subscribe([topic]);
  return { ...sdk, telemetry, topic, group, producer, consumer, stop: new AbortController() };
}

const idOf = (span) => span.spanContext().spanId;
const textOf = (record, header) => Buffer.from(record.header(header)).toString();

test("one trace runs from a send, through a handler, to the handler's own send", async () => {
  const { spans, scrape, topic, group, producer, consumer, stop } = await setUp();
  const output = await admin.createTopic();
  const withBaggage = api.propagation.setBaggage(
    api.ROOT_CONTEXT,
    api.propagation.createBaggage({ tenant: { value: "t1" } }),
  );
  await api.trace.getTracer("test").startActiveSpan("checkout", {}, withBaggage, async (span) => {
    await producer.send({ topic, key: "secret-key", value: "secret-value" });
    span.end();
  });
  const forward = async (record) => {
    await producer.send({ ...record, topic: output });
    stop.abort();
  };
  await consumer.run(forward, { signal: stop.signal });
  await consumer.close();

  const chain = ["checkout", `send ${topic}`, `process ${topic}`, `send ${output}`].map((name) => spans(name)[0]);
  const [checkout, send, process, forwarded] = chain;
  const { traceId } = checkout.spanContext();
  expect(chain.map((span) => span.spanContext().traceId)).toEqual(chain.map(() => traceId));
  expect(chain.slice(1).map((span) => span.parentSpanContext.spanId)).toEqual(chain.slice(0, -1).map(idOf));
  expect([send.kind, process.kind]).toEqual([api.SpanKind.PRODUCER, api.SpanKind.CONSUMER]);
  expect(process.links.map(({ context }) => context.spanId)).toEqual([idOf(send)]);
  const common = {
    "messaging.system": "kafka",
    "messaging.destination.name": topic,
    "messaging.destination.partition.id": "0",
    "messaging.kafka.offset": 0,
    "messaging.kafka.cluster.id": expect.stringMatching(/^[\w-]{22}$/),
  };
  const operation = (name) => ({ "messaging.operation.name": name, "messaging.operation.type": name });
  expect(send.attributes).toEqual({ ...common, ...operation("send"), "messaging.client.id": "shop" });
  expect(process.attributes).toEqual({
    ...common,
    ...operation("process"),
    "messaging.client.id": "billing",
    "messaging.consumer.group.name": group,
  });
  expect(spans(`commit ${topic}`).at(-1)).toMatchObject({
    kind: api.SpanKind.CLIENT,
    parentSpanContext: undefined,
    attributes: { "messaging.operation.type": "settle" },
  });

  const reader = consumerWith();
  reader.subscribe([output]);
  const [copy] = await take(reader, 1);
  expect(copy.headers.map(({ key }) => key)).toEqual(["traceparent", "baggage"]);
  expect([textOf(copy, "traceparent"), textOf(copy, "baggage")]).toEqual([
    `00-${traceId}-${idOf(forwarded)}-01`,
    "tenant=t1",
  ]);

  const text = await scrape();
  const labels = { messaging_destination_name: topic, messaging_system: "kafka" };
  expect(sumOf(text, "messaging_client_sent_messages_total")).toBe(2);
  expect(
    sumOf(text, "messaging_client_consumed_messages_total", { ...labels, messaging_consumer_group_name: group }),
  ).toBe(1);
  expect(sumOf(text, "messaging_process_duration_bucket", { ...labels, le: "10" })).toBe(1);
  expect(
    sumOf(text, "messaging_client_operation_duration_count", { ...labels, messaging_operation_name: "send" }),
  ).toBe(1);
  expect(text).not.toContain("secret");
  expect([...producer.warnings, ...consumer.warnings]).toEqual([]);
});

test("polls and batches link to the sends of their records, and the lag follows the position", async () => {
  const { spans, scrape, telemetry, topic, producer, consumer, stop } = await setUp({ "max.poll.records": 2 });
  await producer.send(numbered(7).map((value) => ({ topic, value })));
  const sends = spans(`send ${topic}`).map(idOf);
  const linksOf = (name) => spans(`${name} ${topic}`).map(({ links }) => links.map(({ context }) => context.spanId));
  const lag = async () => sumOf(await scrape(), "kafka_consumer_records_lag", { messaging_destination_name: topic });
  expect(await lag()).toBeUndefined();

  const [first] = await take(consumer, 2);
  expect(api.trace.getSpanContext(telemetry.contextOf(first)).spanId).toBe(sends[0]);
  expect([linksOf("poll"), await lag()]).toEqual([[sends.slice(0, 2)], 5]);
  await consumer.runBatches(() => stop.abort(), { signal: stop.signal });
  expect([linksOf("process"), await lag()]).toEqual([[sends.slice(2, 4)], 3]);
  expect(spans(`process ${topic}`)[0]).toMatchObject({
    parentSpanContext: undefined,
    attributes: { "messaging.batch.message_count": 2 },
  });
  expect(sumOf(await scrape(), "messaging_client_consumed_messages_total")).toBe(4);

  // The partition may be another member's now.
  await consumer.unsubscribe();
  expect(await lag()).toBe(0);
});

test("retries, skips and dead letters are counted, up to the close, and a dead letter stays in its trace", async () => {
  const { spans, scrape, topic, producer, consumer, stop } = await setUp();
  await admin.createTopic({ name: `${topic}-dlt` });
  const counts = async () => {
    const text = await scrape();
    return ["retries", "skips", "dead_letters"].map((name) => sumOf(text, `kafka_wire_consumer_${name}_total`));
  };
  expect(await counts()).toEqual([0, 0, 0]);
  await producer.send(["secret-skip", "secret-dead", "last"].map((value) => ({ topic, value })));
  await consumer.run(
    ({ value }) => {
      if (value !== "last") throw new RangeError(value);
      stop.abort();
    },
    {
      onError: (error) => (error.message === "secret-skip" ? "skip" : undefined),
      retry: { attempts: 3, backoffMs: 1 },
      deadLetter: { producer },
      signal: stop.signal,
    },
  );
  await consumer.close();
  expect(await counts()).toEqual([2, 1, 1]);
  expect(await counts()).toEqual([2, 1, 1]);
  expect(sumOf(await scrape(), "messaging_process_duration_count", { error_type: "RangeError" })).toBe(4);
  const { ERROR, UNSET } = api.SpanStatusCode;
  expect(spans(`process ${topic}`).map(({ status }) => status.code)).toEqual([ERROR, ERROR, ERROR, ERROR, UNSET]);
  expect(JSON.stringify(spans().map(({ attributes, events, status }) => [attributes, events, status]))).not.toContain(
    "secret",
  );

  const reader = consumerWith();
  reader.subscribe([`${topic}-dlt`]);
  const [letter] = await take(reader, 1);
  expect(textOf(letter, "traceparent")).toContain(idOf(spans(`send ${topic}`)[1]));
});
