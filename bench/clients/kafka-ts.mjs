import { createKafkaClient } from "kafka-ts";

export async function onBatch({ server, topic, group }, tally) {
  const [host, port] = server.split(":");
  await createKafkaClient({ bootstrapServers: [{ host, port: Number(port) }] }).startConsumer({
    topics: [topic],
    groupId: group,
    fromBeginning: true,
    onBatch(messages) {
      for (const { partition, offset, value } of messages) tally.add(partition, offset, value);
    },
  });
}
