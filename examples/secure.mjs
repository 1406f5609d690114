// Writes a record and reads it back, with the settings of a properties file such as a hosted service prints.
//
//   node examples/secure.mjs client.properties orders
//   bun examples/secure.mjs client.properties orders
//   deno run --allow-net --allow-read --allow-env examples/secure.mjs client.properties orders
import { readFileSync } from "node:fs";
import process from "node:process";
import { KafkaConsumer, KafkaProducer, parseProperties } from "kafka-wire";

const [file, topic] = process.argv.slice(2);
const settings = parseProperties(readFileSync(file, "utf8"));

const producer = new KafkaProducer(settings);
const written = await producer.send({ topic, value: "hello" }).finally(() => producer.close());

const consumer = new KafkaConsumer({ ...settings, "value.deserializer": "string" });
consumer.assign([written]);
consumer.seek(written, written.offset);
for await (const { offset, value } of consumer) {
  console.log(`${offset}: ${value}`);
  break;
}
await consumer.close();
