// Copies a topic of JSON values to a file, one a line, through a stream pipeline. Ctrl-C stops it.
//   node examples/pipeline.mjs HOST:PORT TOPIC GROUP FILE
import { createWriteStream } from "node:fs";
import { Readable } from "node:stream";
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
});
consumer.subscribe([topic]);

async function* toLines(records) {
  for await (const { value } of records) yield `${JSON.stringify(value)}\n`;
}

// One pipeline for each batch: the batch counts as finished only when its last line is written. A stream over the
// whole consumer would read ahead, and records that are still in its buffers would count as finished.
async function store(records) {
  await pipeline(Readable.from(records), toLines, createWriteStream(file, { flags: "a" }));
  console.log(`stored ${records.length}`);
}

try {
  await consumer.runBatches(store, { concurrency: 1, signal: stop.signal });
} finally {
  await consumer.close();
}
