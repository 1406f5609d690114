// Avro records through @kafkajs/confluent-schema-registry, compressed by kafkajs-snappy.
import { SchemaRegistry, SchemaType } from "@kafkajs/confluent-schema-registry";
import { CompressionCodecs, CompressionTypes, Kafka, logLevel } from "kafkajs";
import SnappyCodec from "kafkajs-snappy";

const [servers, topic, host] = process.argv.slice(2);
let compressed = 0;
CompressionCodecs[CompressionTypes.Snappy] = () => {
  const codec = SnappyCodec();
  return {
    ...codec,
    compress(encoder) {
      compressed++;
      return codec.compress(encoder);
    },
  };
};

const fields = [{ name: "item", type: "string" }];
const schema = JSON.stringify({ type: "record", namespace: "shop", name: "Order", fields });
const writing = new SchemaRegistry({ host });
const { id } = await writing.register({ type: SchemaType.AVRO, schema });

const kafka = new Kafka({ brokers: servers.split(","), logLevel: logLevel.NOTHING });
const producer = kafka.producer();
await producer.connect();
const messages = [];
for (const item of ["tea", "jam"]) messages.push({ value: await writing.encode(id, { item }) });
await producer.send({ topic, messages, compression: CompressionTypes.Snappy });
console.log("batches through the plug-in:", compressed);

const reading = new SchemaRegistry({ host });
const consumer = kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 });
await consumer.connect();
await consumer.subscribe({ topic, fromBeginning: true });
await new Promise((resolve) => {
  consumer.run({
    async eachMessage({ message }) {
      console.log(JSON.stringify(await reading.decode(message.value)));
      if (message.offset === "1") resolve();
    },
  });
});
await Promise.all([consumer.disconnect(), producer.disconnect()]);
