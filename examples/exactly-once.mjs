// Copies a topic to another in upper case. However it is stopped, a read_committed reader sees each record once.
//   node examples/exactly-once.mjs HOST:PORT INPUT GROUP OUTPUT TRANSACTIONAL_ID
// Give each instance an id of its own, and the same one after a restart: that ends the transaction it left open.
import { KafkaConsumer, KafkaProducer } from "kafka-wire";

const [servers, input, group, output, transactionalId] = process.argv.slice(2);
const MAX_ABORTS_IN_A_ROW = 5;

const stop = new AbortController();
process.once("SIGTERM", () => stop.abort());
process.once("SIGINT", () => stop.abort());

const producer = new KafkaProducer({ "bootstrap.servers": servers, "transactional.id": transactionalId });
const consumer = new KafkaConsumer({
  "bootstrap.servers": servers,
  "group.id": group,
  "auto.offset.reset": "earliest",
  "isolation.level": "read_committed",
  // The offsets are committed by the transaction, together with the output.
  "enable.auto.commit": false,
  "value.deserializer": "string",
});

const transform = ({ key, value }) => ({ topic: output, key, value: value?.toUpperCase() ?? null });

/** A commit that timed out may have gone through, so it cannot be aborted: only asking again will tell. */
const insist = (call) => call().catch((error) => (error.retriable ? insist(call) : Promise.reject(error)));

let aborts = 0;

async function copy(records) {
  producer.beginTransaction();
  try {
    await producer.send(Array.from(records, transform));
    // The group refuses these if the partitions have gone to another member meanwhile.
    await producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
    await insist(() => producer.commitTransaction());
    aborts = 0;
    console.log(`committed ${records.count}`);
  } catch (error) {
    // If the producer cannot go on, as when it is fenced, this throws too.
    await insist(() => producer.abortTransaction());
    if (++aborts === MAX_ABORTS_IN_A_ROW) throw error;
    for (const partition of records.partitions()) consumer.seek(partition, records.records(partition)[0].offset);
    console.error(`aborted ${records.count}: ${error.message}`);
  }
}

try {
  await producer.initTransactions();
  consumer.subscribe([input]);
  while (!stop.signal.aborted) {
    const records = await consumer.poll(500);
    if (records.count > 0) await copy(records);
  }
} catch (error) {
  // After PRODUCER_FENCED another instance may have the id, and starting again here would fence that one in turn.
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await Promise.all([consumer.close(), producer.close()]);
}
