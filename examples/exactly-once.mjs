// Copies a topic to another in upper case. However it is stopped, a read_committed reader sees each record once.
//   node examples/exactly-once.mjs HOST:PORT INPUT GROUP OUTPUT TRANSACTIONAL_ID
// Give each instance an id of its own, and the same one after a restart: that ends the transaction it left open.
import { KafkaConsumer, KafkaProducer } from "kafka-wire";

const [servers, input, group, output, transactionalId] = process.argv.slice(2);
const producer = new KafkaProducer({ "bootstrap.servers": servers, "transactional.id": transactionalId });
const consumer = new KafkaConsumer({
  "bootstrap.servers": servers,
  "group.id": group,
  "auto.offset.reset": "earliest",
  "value.deserializer": "string",
});

const stop = new AbortController();
for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stop.abort());

// The transaction waits for the send, so the handler need not.
const copy = ({ key, value }) => void producer.send({ topic: output, key, value: value?.toUpperCase() ?? null });

try {
  consumer.subscribe([input]);
  await consumer.run(copy, { transaction: producer, signal: stop.signal });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await Promise.all([consumer.close(), producer.close()]);
}
