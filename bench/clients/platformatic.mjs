import { Consumer, Producer, stringDeserializer } from "@platformatic/kafka";

export const toValue = (text) => Buffer.from(text);

export async function stream({ server, topic, group, ca, asStrings }, tally) {
  const consumer = new Consumer({
    clientId: "bench",
    groupId: group,
    bootstrapBrokers: [server],
    ...(ca && { tls: { ca } }),
    ...(asStrings && { deserializers: { value: stringDeserializer } }),
  });
  const messages = await consumer.consume({
    topics: [topic],
    mode: "earliest",
    autocommit: 5000,
    // As the other clients have it. By default one partition may fill a whole response of 50 MB.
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

export function produceOne({ server, topic }, idempotent = true) {
  const producer = new Producer({ clientId: "bench", bootstrapBrokers: [server], idempotent });
  return (value) => producer.send({ acks: -1, messages: [{ topic, value }] });
}

export const produceOneWithoutIdempotence = (job) => produceOne(job, false);
