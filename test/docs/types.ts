// Compiled, and never run: what the public types must accept, infer and refuse.
import {
  type ConsumerConfig,
  type ConsumerRecord,
  KafkaConsumer,
  KafkaProducer,
  parseProperties,
  type RecordMetadata,
} from "kafka-wire";
import { NetworkClient } from "kafka-wire/network";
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

is<bigint>()(apis.Fetch.response.decode(new Uint8Array(), 17).responses[0].partitions[0].highWatermark);
// @ts-expect-error int64 is a bigint
apis.Fetch.request.encode({ topics: [{ partitions: [{ fetchOffset: 1 }] }] }, 12);
