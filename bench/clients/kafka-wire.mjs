import { KafkaConsumer, KafkaProducer } from "../../dist/index.js";

function subscribed({ server, topic, group }, settings) {
  const consumer = new KafkaConsumer({
    "bootstrap.servers": server,
    "group.id": group,
    "auto.offset.reset": "earliest",
    ...settings,
  });
  consumer.subscribe([topic]);
  return consumer;
}

export async function poll(job, tally) {
  const consumer = subscribed(job);
  for (;;) {
    for (const { partition, offset, value } of await consumer.poll(1000)) tally.add(partition, offset, value);
  }
}

export async function iterate(job, tally) {
  for await (const { partition, offset, value } of subscribed(job)) tally.add(partition, offset, value);
}

export async function run(job, tally) {
  await subscribed(job).run(({ partition, offset, value }) => tally.add(partition, offset, value));
}

export async function frugally(job, handle) {
  for await (const { value } of subscribed(job, { "fetch.buffer.max.bytes": job.budgetBytes })) await handle(value);
}

export function produce({ server, topic }) {
  const producer = new KafkaProducer({ "bootstrap.servers": server });
  return (values) => producer.send(values.map((value) => ({ topic, value })));
}

export function produceEach({ server, topic }) {
  const producer = new KafkaProducer({ "bootstrap.servers": server });
  return (values) => Promise.all(values.map((value) => producer.send({ topic, value })));
}
