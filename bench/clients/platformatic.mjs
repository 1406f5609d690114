import { Consumer, Producer } from "@platformatic/kafka";

export async function stream({ server, topic, group }, tally) {
  const consumer = new Consumer({ clientId: "bench", groupId: group, bootstrapBrokers: [server] });
  const messages = await consumer.consume({
    topics: [topic],
    mode: "earliest",
    autocommit: 5000,
    maxBytesPerPartition: 1024 * 1024,
  });
  // Events are the quicker of its two styles: `for await` over a stream costs promises for each record.
  messages.on("data", ({ partition, offset, value }) => tally.add(partition, offset, value));
}

export async function frugally({ server, topic, group, budgetBytes }, handle) {
  const consumer = new Consumer({ clientId: "bench", groupId: group, bootstrapBrokers: [server] });
  const options = { topics: [topic], mode: "earliest", autocommit: 5000, maxBytes: budgetBytes, highWaterMark: 100 };
  for await (const { value } of await consumer.consume(options)) await handle(value);
}

export function produce({ server, topic }) {
  const producer = new Producer({ clientId: "bench", bootstrapBrokers: [server] });
  return (values) => producer.send({ acks: -1, messages: values.map((value) => ({ topic, value })) });
}
