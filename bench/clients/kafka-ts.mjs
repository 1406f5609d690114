import { createKafkaClient, saslPlain } from "kafka-ts";

// Its values are strings, both ways.
export const toValue = (text) => text;

function clientOf({ server, ca, user }) {
  const [host, port] = server.split(":");
  const sasl = user && saslPlain({ username: user, password: user });
  return createKafkaClient({ bootstrapServers: [{ host, port: Number(port) }], ssl: ca && { ca }, sasl });
}

export async function onBatch({ topic, group, ...job }, tally) {
  await clientOf(job).startConsumer({
    topics: [topic],
    groupId: group,
    fromBeginning: true,
    onBatch(messages) {
      for (const { partition, offset, key, value, headers } of messages) {
        if (key) {
          tally.addBytes(key.length);
          for (const name in headers) tally.addBytes(name.length + headers[name].length);
        }
        tally.add(partition, offset, job.isJson ? JSON.parse(value) : value);
      }
    },
  });
}

export function produce({ topic, ...job }) {
  // By default a request holds only 500 records.
  const producer = clientOf(job).createProducer({ maxBatchSize: 10_000 });
  return (values) => producer.send(values.map((value) => ({ topic, value })));
}

export function produceOne({ topic, ...job }) {
  const producer = clientOf(job).createProducer({});
  return (value) => producer.send([{ topic, value }]);
}
