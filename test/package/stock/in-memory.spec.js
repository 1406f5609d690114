const { KafkaConsumer, KafkaProducer } = require("kafka-wire");
const { InMemoryKafka } = require("kafka-wire/testing");

test("a producer and a group work against the in-memory Kafka", async () => {
  const kafka = new InMemoryKafka({ topics: { orders: 1 } });
  const producer = new KafkaProducer({ ...kafka.config, "compression.type": "gzip" });
  const consumer = new KafkaConsumer({ ...kafka.config, "group.id": "billing", "auto.offset.reset": "earliest" });
  kafka.fail({ api: "Produce", disconnect: "after", delayMs: 10 });
  await producer.send({ topic: "orders", value: "created" });
  consumer.subscribe(["orders"]);
  const running = consumer.run(() => {});
  await kafka.drained("billing");
  await Promise.all([producer.close(), consumer.close(), running]);
  await kafka.close();
  expect(kafka.committed("billing")).toEqual([{ topic: "orders", partition: 0, offset: 1n }]);
  expect(kafka.records("orders", { "value.deserializer": "string" })).toMatchObject([{ value: "created" }]);
}, 60_000);
