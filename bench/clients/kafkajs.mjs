import snappy from "kafkajs-snappy";

// The same program also races on our library.
const isOurs = JSON.parse(process.argv[2]).kind === "ours";
const kafkajs = isOurs ? await import("../../dist/kafkajs.js") : (await import("kafkajs")).default;

kafkajs.CompressionCodecs[kafkajs.CompressionTypes.Snappy] = snappy;

export const toValue = (text) => Buffer.from(text);

const clientOf = ({ server, ca, user }) =>
  new kafkajs.Kafka({
    brokers: [server],
    ssl: ca && { ca },
    sasl: user && { mechanism: "plain", username: user, password: user },
    logLevel: kafkajs.logLevel.ERROR,
  });

export async function eachBatch({ topic, group, asStrings, isJson, ...job }, tally) {
  const consumer = clientOf(job).consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    autoCommitInterval: 5000,
    async eachBatch({ batch }) {
      for (const { offset, value } of batch.messages)
        tally.add(batch.partition, offset, isJson ? JSON.parse(value) : asStrings ? value.toString() : value);
    },
  });
}

export async function eachMessage({ topic, group, ...job }, tally) {
  const consumer = clientOf(job).consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => tally.add(partition, message.offset, message.value),
  });
}

async function runOnAllPartitions({ topic, group, keyed, ...job }, handlers) {
  const consumer = clientOf(job).consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({ autoCommitInterval: 5000, partitionsConsumedConcurrently: keyed.partitions, ...handlers });
}

/** What kafkajs offers by itself: one handler for each partition. */
export function byPartition(job, handle) {
  return runOnAllPartitions(job, { eachMessage: ({ message }) => handle(`${message.key}`, message.headers.n) });
}

/** A chain of promises for each key, and slots that all partitions share. A batch is awaited, so a crash loses nothing. */
export function byKey(job, handle) {
  const waiting = [];
  let free = job.keyed.concurrency;
  async function inSlot(key, message) {
    if (free > 0) free--;
    else await new Promise((resolve) => waiting.push(resolve));
    await handle(key, message.headers.n);
    if (waiting.length > 0) waiting.shift()();
    else free++;
  }
  async function eachBatch({ batch }) {
    const chains = new Map();
    for (const message of batch.messages) {
      const key = `${message.key}`;
      chains.set(key, chains.get(key)?.then(() => inSlot(key, message)) ?? inSlot(key, message));
    }
    await Promise.all(chains.values());
  }
  return runOnAllPartitions(job, { eachBatch });
}

export async function frugally({ topic, group, budgetBytes, ...job }, handle) {
  const consumer = clientOf(job).consumer({ groupId: group, maxBytes: budgetBytes });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({ autoCommitInterval: 5000, eachMessage: async ({ message }) => handle(message.value) });
}

export async function produce({ topic, codec, ...job }) {
  const compression = { gzip: kafkajs.CompressionTypes.GZIP, snappy: kafkajs.CompressionTypes.Snappy }[codec];
  const producer = clientOf(job).producer();
  await producer.connect();
  return (values) => producer.send({ topic, acks: -1, compression, messages: values.map((value) => ({ value })) });
}

export async function produceOne({ topic, ...job }, idempotent = true) {
  const producer = clientOf(job).producer({ idempotent });
  await producer.connect();
  return (value) => producer.send({ topic, acks: -1, messages: [{ value }] });
}

export const produceOneWithoutIdempotence = (job) => produceOne(job, false);
