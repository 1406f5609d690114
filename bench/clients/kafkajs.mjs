import kafkajs from "kafkajs";
import snappy from "kafkajs-snappy";

kafkajs.CompressionCodecs[kafkajs.CompressionTypes.Snappy] = snappy;

export async function eachBatch({ server, topic, group }, tally) {
  const kafka = new kafkajs.Kafka({ brokers: [server], logLevel: kafkajs.logLevel.ERROR });
  const consumer = kafka.consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    autoCommitInterval: 5000,
    async eachBatch({ batch }) {
      for (const { offset, value } of batch.messages) tally.add(batch.partition, offset, value);
    },
  });
}
