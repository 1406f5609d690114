// Gives a consumer with auto commit on to each kind of stream, and prints which of them it refuses.
import process from "node:process";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { KafkaConsumer } from "kafka-wire";

const sink = () => new Writable({ objectMode: true, write: (_record, _encoding, done) => done() });

async function* passOn(records) {
  for await (const record of records) yield record;
}

const readers = {
  from: (consumer) => pipeline(Readable.from(consumer), sink()),
  pipeline: (consumer) => pipeline(consumer, sink()),
  generator: (consumer) => pipeline(consumer, passOn, sink()),
  web: (consumer) => ReadableStream.from(consumer).pipeTo(new WritableStream()),
  loop: async (consumer) => {
    for await (const _ of consumer);
  },
};

const outcomes = {};
for (const [name, read] of Object.entries(readers)) {
  // It has no subscription, so a read that is allowed fails at once too, with another message.
  const consumer = new KafkaConsumer({ ...JSON.parse(process.argv[2]), "group.id": "streams" });
  outcomes[name] = await read(consumer).catch(({ message }) => (/^A stream/.test(message) ? "refused" : "allowed"));
  await consumer.close();
}
console.log(JSON.stringify(outcomes));
