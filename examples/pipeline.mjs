// Copies a topic of JSON values to a file, one a line, through a stream pipeline. Ctrl-C stops it.
//   node examples/pipeline.mjs HOST:PORT TOPIC GROUP FILE
import { appendFile } from "node:fs/promises";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { KafkaConsumer } from "kafka-wire";

const [servers, topic, group, file] = process.argv.slice(2);

const stop = new AbortController();
process.once("SIGTERM", () => stop.abort());
process.once("SIGINT", () => stop.abort());

const consumer = new KafkaConsumer({
  "bootstrap.servers": servers,
  "group.id": group,
  "auto.offset.reset": "earliest",
  "value.deserializer": "json",
  // A stream reads ahead, so auto commit would count the records in its buffers as finished, and a crash lose them.
  "enable.auto.commit": false,
});
consumer.subscribe([topic]);

async function store(records) {
  await appendFile(file, records.map(({ value }) => `${JSON.stringify(value)}\n`).join(""));
  // Only now are they safe. A stop between these two lines writes them again next time, and loses none.
  await consumer.commitRecords(records);
  console.log(`stored ${records.length}`);
}

// `writev` gets all that queued up during the last write, so there is one commit for many records.
const sink = new Writable({
  objectMode: true,
  highWaterMark: 1000,
  writev: (entries, done) => store(entries.map(({ chunk }) => chunk)).then(() => done(), done),
});

try {
  await pipeline(Readable.from(consumer), sink, { signal: stop.signal });
} catch (error) {
  if (error.name !== "AbortError") throw error;
} finally {
  await consumer.close();
}
