import { createKafkaClient } from "kafka-ts";

function clientOf(server) {
  const [host, port] = server.split(":");
  return createKafkaClient({ bootstrapServers: [{ host, port: Number(port) }] });
}

export async function onBatch({ server, topic, group }, tally) {
  await clientOf(server).startConsumer({
    topics: [topic],
    groupId: group,
    fromBeginning: true,
    onBatch(messages) {
      for (const { partition, offset, value } of messages) tally.add(partition, offset, value);
    },
  });
}

export function produce({ server, topic }) {
  const producer = clientOf(server).createProducer({ maxBatchSize: 10_000 });
  return (values) => producer.send(values.map((value) => ({ topic, value })));
}
