import { createKafkaClient } from "kafka-ts";

// Its values are strings, both ways.
export const toValue = (text) => text;

function clientOf({ server, ca }) {
  const [host, port] = server.split(":");
  return createKafkaClient({ bootstrapServers: [{ host, port: Number(port) }], ssl: ca && { ca } });
}

export async function onBatch({ topic, group, ...job }, tally) {
  await clientOf(job).startConsumer({
    topics: [topic],
    groupId: group,
    fromBeginning: true,
    onBatch(messages) {
      for (const { partition, offset, value } of messages) tally.add(partition, offset, value);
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
