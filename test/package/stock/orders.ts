// A small service, as a user would write it. Each stock tool compiles or loads it in its own way.
import { randomUUID } from "node:crypto";
import { AdminClient, type ConsumerRecord, KafkaConsumer, KafkaProducer } from "kafka-wire";

export interface Order {
  id: number;
}

export const settings = JSON.parse(process.env.KAFKA_SETTINGS ?? "{}") as { "bootstrap.servers": string };

class OrderProducer extends KafkaProducer<string, Order> {
  constructor() {
    super({ ...settings, "value.serializer": "json", "compression.type": "gzip" });
  }

  place(topic: string, order: Order) {
    return this.send({ topic, key: "a", value: order, headers: [{ key: "trace", value: Buffer.from("t") }] });
  }
}

export function describeOrder({ key, value, headers }: ConsumerRecord<string, Order>): string {
  return `${key} ${value?.id} ${Buffer.from(headers[0]?.value ?? [])}`;
}

/** Creates a topic, writes two orders, and reads them in a group. The report is as `JSON.stringify` writes it. */
export async function roundTrip(): Promise<unknown> {
  const topic = `orders-${randomUUID()}`;
  const admin = new AdminClient(settings);
  await admin.createTopics([{ name: topic, partitions: 1 }]);

  const producer = new OrderProducer();
  const sent = [await producer.place(topic, { id: 1 }), await producer.place(topic, { id: 2 })];
  await producer.close();

  const consumer = new KafkaConsumer<string, Order>({
    ...settings,
    "group.id": topic,
    "auto.offset.reset": "earliest",
    "key.deserializer": "string",
    "value.deserializer": "json",
  });
  consumer.subscribe(new RegExp(`^${topic}$`));
  const handled: string[] = [];
  const stop = new AbortController();
  await consumer.run((record) => handled.push(describeOrder(record)) === 2 && stop.abort(), { signal: stop.signal });
  await consumer.close();

  const committed = await admin.listConsumerGroupOffsets(topic);
  await admin.close();
  return JSON.parse(JSON.stringify({ sent, handled, committed }));
}
