import kafkajs from "kafkajs";
import snappy from "kafkajs-snappy";

kafkajs.CompressionCodecs[kafkajs.CompressionTypes.Snappy] = snappy;

export const toValue = (text) => Buffer.from(text);

const clientOf = ({ server, ca }) =>
  new kafkajs.Kafka({ brokers: [server], ssl: ca && { ca }, logLevel: kafkajs.logLevel.ERROR });

export async function eachBatch({ topic, group, asStrings, ...job }, tally) {
  const consumer = clientOf(job).consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    autoCommitInterval: 5000,
    async eachBatch({ batch }) {
      for (const { offset, value } of batch.messages)
        tally.add(batch.partition, offset, asStrings ? value.toString() : value);
    },
  });
}

export async function frugally({ topic, group, budgetBytes, ...job }, handle) {
  const consumer = clientOf(job).consumer({ groupId: group, maxBytes: budgetBytes });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({ autoCommitInterval: 5000, eachMessage: async ({ message }) => handle(message.value) });
}

export async function produce({ topic, ...job }) {
  const producer = clientOf(job).producer();
  await producer.connect();
  return (values) => producer.send({ topic, acks: -1, messages: values.map((value) => ({ value })) });
}

export async function produceOne({ topic, ...job }, idempotent = true) {
  const producer = clientOf(job).producer({ idempotent });
  await producer.connect();
  return (value) => producer.send({ topic, acks: -1, messages: [{ value }] });
}

export const produceOneWithoutIdempotence = (job) => produceOne(job, false);
