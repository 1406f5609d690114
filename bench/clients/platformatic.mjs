import { Consumer, jsonDeserializer, Producer, stringDeserializer, stringSerializer } from "@platformatic/kafka";

export const toValue = (text) => Buffer.from(text);

const connection = ({ server, ca, user }) => ({
  clientId: "bench",
  bootstrapBrokers: [server],
  ...(ca && { tls: { ca } }),
  ...(user && { sasl: { mechanism: "PLAIN", username: user, password: user } }),
});

export async function stream({ topic, group, asStrings, isJson, ...job }, tally) {
  const consumer = new Consumer({
    ...connection(job),
    groupId: group,
    ...(isJson && { deserializers: { value: jsonDeserializer } }),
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
  messages.on("data", ({ partition, offset, key, value, headers }) => {
    if (job.hasHeaders) {
      tally.addBytes(key.length);
      for (const [name, bytes] of headers) tally.addBytes(name.length + bytes.length);
    }
    tally.add(partition, offset, value);
  });
}

export async function frugally({ server, topic, group, budgetBytes }, handle) {
  const consumer = new Consumer({ clientId: "bench", groupId: group, bootstrapBrokers: [server] });
  const options = { topics: [topic], mode: "earliest", autocommit: 5000, maxBytes: budgetBytes, highWaterMark: 100 };
  for await (const { value } of await consumer.consume(options)) await handle(value);
}

export function produce({ topic, codec, hasHeaders, ...job }) {
  const producer = new Producer({
    ...connection(job),
    ...(codec && { compression: codec }),
    ...(hasHeaders && {
      serializers: { key: stringSerializer, headerKey: stringSerializer, headerValue: stringSerializer },
    }),
  });
  const recordOf = hasHeaders
    ? ({ key, value, headers }) => ({ topic, key, value, headers })
    : (value) => ({ topic, value });
  return (items) => producer.send({ acks: -1, messages: items.map(recordOf) });
}

export function produceOne({ server, topic }, idempotent = true) {
  const producer = new Producer({ clientId: "bench", bootstrapBrokers: [server], idempotent });
  return (value) => producer.send({ acks: -1, messages: [{ topic, value }] });
}

export const produceOneWithoutIdempotence = (job) => produceOne(job, false);
