// Compiled, and never run: what the public types must accept, infer and refuse.
import * as api from "@opentelemetry/api";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import {
  type ConsumerConfig,
  type ConsumerRecord,
  createConsumerRecord,
  createConsumerRecords,
  KafkaConsumer,
  KafkaProducer,
  KafkaShareConsumer,
  type ProducerConfig,
  parseProperties,
  type RecordMetadata,
} from "kafka-wire";
import { NetworkClient } from "kafka-wire/network";
import { openTelemetry } from "kafka-wire/opentelemetry";
import { apis } from "kafka-wire/protocol";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const is =
  <Expected>() =>
  <Actual>(_: Actual, ..._mismatch: Same<Actual, Expected> extends true ? [] : [never]) => {};

const base = { "bootstrap.servers": "localhost:9092" };
const properties = parseProperties("");

is<KafkaConsumer<Uint8Array, Uint8Array>>()(new KafkaConsumer(base));
is<KafkaConsumer<string, unknown>>()(
  new KafkaConsumer({ ...base, "key.deserializer": "string", "value.deserializer": "json" }),
);
is<KafkaConsumer<Buffer, number>>()(
  new KafkaConsumer({
    ...base,
    "key.deserializer": "buffer",
    "value.deserializer": (bytes: Buffer) => bytes.readInt8(),
  }),
);
is<KafkaConsumer<string, number>>()(
  new KafkaConsumer({
    ...base,
    "key.deserializer": (bytes) => bytes.toString("hex"),
    "value.deserializer": (bytes: Uint8Array) => bytes.length,
  }),
);
is<KafkaConsumer<bigint, { size: number }>>()(
  new KafkaConsumer({
    ...base,
    "key.deserializer": "org.apache.kafka.common.serialization.LongDeserializer",
    "value.deserializer": async (bytes, { topic }) => ({ size: bytes.length + topic.length }),
  }),
);
is<KafkaConsumer<unknown, unknown>>()(new KafkaConsumer(properties));
is<KafkaConsumer<unknown, unknown>>()(new KafkaConsumer({ ...properties, ...base, logger: console }));
is<KafkaConsumer<unknown, string>>()(new KafkaConsumer({ ...properties, "value.deserializer": "string" }));
is<KafkaConsumer<unknown, unknown>>()(new KafkaConsumer(base as ConsumerConfig));
new NetworkClient(properties);

await using consumer = new KafkaConsumer({ ...base, "max.poll.records": "10", "value.deserializer": "string" });
for await (const record of consumer) {
  is<ConsumerRecord<Uint8Array, string>>()(record);
  // @ts-expect-error a record is not an offset to commit
  await consumer.commitSync([record]);
}
await consumer.commitSync((await consumer.poll(0)).nextOffsets());

// @ts-expect-error a mistyped key
new KafkaConsumer({ ...base, "group.di": "billing" });
// @ts-expect-error a value that the key does not take
new KafkaConsumer({ ...base, "auto.offset.reset": "first" });
// @ts-expect-error no servers
new KafkaConsumer({});

await using producer = new KafkaProducer(base);
is<KafkaProducer<string | Uint8Array, string | Uint8Array>>()(producer);
is<KafkaProducer<string, { id: number }>>()(
  new KafkaProducer({
    ...base,
    "key.serializer": "string",
    "value.serializer": (data: { id: number }) => `${data.id}`,
  }),
);
is<KafkaProducer<unknown, unknown>>()(new KafkaProducer(properties));
is<RecordMetadata>()(await producer.send({ topic: "orders", value: null }));
is<RecordMetadata[]>()(await producer.send([{ topic: "orders", value: "a" }]));
await producer.sendOffsetsToTransaction((await consumer.poll(0)).nextOffsets(), consumer.groupMetadata());
// What was consumed can be sent on as it is.
for await (const { topic, key, value, headers, timestamp } of consumer)
  producer.send({ topic, key, value, headers, timestamp });
// @ts-expect-error an object needs a serializer
producer.send({ topic: "orders", value: { id: 1 } });
// @ts-expect-error a tombstone is null, and must be said
producer.send({ topic: "orders", key: "a" });

interface Order {
  id: number;
}
const asOrders = { "key.deserializer": "string", "value.deserializer": "json" } as const;
is<KafkaConsumer<string, Order>>()(new KafkaConsumer<string, Order>({ ...base, ...asOrders }));
is<KafkaConsumer<string, Order>>()(new KafkaConsumer<string, Order>(base as ConsumerConfig));
is<KafkaConsumer<string, Order>>()(new KafkaConsumer<string, Order>(properties));
new KafkaConsumer<Uint8Array, Order>({ ...base, "value.deserializer": (bytes) => ({ id: bytes.length }) });
// @ts-expect-error a function that gives something else
new KafkaConsumer<Uint8Array, Order>({ ...base, "value.deserializer": (bytes) => bytes.length });
// @ts-expect-error a name that gives something else
new KafkaConsumer<number, Order>({ ...base, "key.deserializer": "string" });
// @ts-expect-error a name that gives no object
new KafkaConsumer<string, Order>({ ...base, "value.deserializer": "string" });
// @ts-expect-error a mistyped key
new KafkaConsumer<string, Order>({ ...base, "group.di": "billing" });

is<KafkaProducer<string, Order>>()(new KafkaProducer<string, Order>({ ...base, "value.serializer": "json" }));
new KafkaProducer<string, Order>({ ...base, "value.serializer": (order) => `${order.id}` });
new KafkaProducer<string, Order>(properties);
// @ts-expect-error a name that takes something else
new KafkaProducer<string, Order>({ ...base, "value.serializer": "string" });

class PlainProducer extends KafkaProducer {
  constructor(config: ProducerConfig) {
    super({ ...config, acks: "all" });
  }
  override async close() {
    await super.close();
  }
}
const plain: KafkaProducer = new PlainProducer(base);
plain.send({ topic: "orders", value: "a" });
class OrderProducer extends KafkaProducer<string, Order> {}
// @ts-expect-error not an order
new OrderProducer(base).send({ topic: "orders", value: "a" });
class AnyConsumer extends KafkaConsumer {}
for await (const record of new AnyConsumer({ ...base, ...asOrders })) is<ConsumerRecord<unknown, unknown>>()(record);
class OrderConsumer extends KafkaConsumer<string, Order> {}
for await (const record of new OrderConsumer(properties)) is<ConsumerRecord<string, Order>>()(record);

const handle = (_: ConsumerRecord<string, Order>) => {};
handle(createConsumerRecord({ topic: "orders", value: { id: 1 } }));
handle(createConsumerRecord({ topic: "orders", key: "a", value: null }));
const _paid: ConsumerRecord<string, { state: "paid" }> = createConsumerRecord({ topic: "a", value: { state: "paid" } });
const _poll: OrderConsumer["poll"] = async () => createConsumerRecords([{ topic: "orders", value: { id: 1 } }]);

const orders = new OrderConsumer(properties);
orders.runBatches((records, { finish, stopping }) => stopping.aborted || records.forEach(finish), {
  retry: { attempts: 3 },
  deadLetter: { producer: new OrderProducer(base), topic: ({ topic, value }) => `${topic}-${value?.byteLength}` },
  onError: async (error) => console.error(error),
});
// @ts-expect-error only a batch can be finished in part
orders.run((record, { finish }) => finish(record));
// @ts-expect-error not a producer
orders.run(handle, { deadLetter: { producer: orders } });

is<bigint>()(apis.Fetch.response.decode(new Uint8Array(), 17).responses[0].partitions[0].highWatermark);
// @ts-expect-error int64 is a bigint
apis.Fetch.request.encode({ topics: [{ partitions: [{ fetchOffset: 1 }] }] }, 12);

const telemetry = openTelemetry(api, { tracerProvider: new NodeTracerProvider(), meterProvider: new MeterProvider() });
is<api.Context>()(telemetry.contextOf(createConsumerRecord({ topic: "orders", value: null })));
is<KafkaConsumer<Uint8Array, Uint8Array>>()(new KafkaConsumer({ ...base, interceptors: [telemetry] }));
new KafkaProducer({ ...base, interceptors: [{ onSend: (record, next) => next({ ...record, key: "a" }) }] });
// @ts-expect-error a mistyped hook
new KafkaProducer({ ...base, interceptors: [{ onSent() {} }] });
// @ts-expect-error only a part of the API
openTelemetry(api.trace);

const worker = new KafkaShareConsumer({ ...base, "group.id": "jobs", "value.deserializer": "string" });
is<KafkaShareConsumer<Uint8Array, string>>()(worker);
void worker.run(({ deliveryCount }) => is<number>()(deliveryCount), { onError: () => "reject" });
// @ts-expect-error
new KafkaShareConsumer({ ...base, "group.id": "jobs", "auto.offset.reset": "earliest" });
