import kafkajs from "kafkajs";
import snappy from "kafkajs-snappy";

kafkajs.CompressionCodecs[kafkajs.CompressionTypes.Snappy] = snappy;

const clientOf = (server) => new kafkajs.Kafka({ brokers: [server], logLevel: kafkajs.logLevel.ERROR });

export async function eachBatch({ server, topic, group }, tally) {
  const consumer = clientOf(server).consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    autoCommitInterval: 5000,
    async eachBatch({ batch }) {
      for (const { offset, value } of batch.messages) tally.add(batch.partition, offset, value);
    },
  });
}

export async function frugally({ server, topic, group, budgetBytes }, handle) {
  const consumer = clientOf(server).consumer({ groupId: group, maxBytes: budgetBytes });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({ autoCommitInterval: 5000, eachMessage: async ({ message }) => handle(message.value) });
}

export async function produce({ server, topic }) {
  const producer = clientOf(server).producer();
  await producer.connect();
  return (values) => producer.send({ topic, acks: -1, messages: values.map((value) => ({ value })) });
}
