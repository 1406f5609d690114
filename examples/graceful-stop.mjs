// On SIGTERM or Ctrl-C: take no more records, let the running handlers finish, commit, and leave the group.
//   node examples/graceful-stop.mjs HOST:PORT TOPIC GROUP
import { setTimeout as delay } from "node:timers/promises";
import { KafkaConsumer } from "kafka-wire";

const [servers, topic, group] = process.argv.slice(2);

// `once`, so that a second signal ends the process there and then.
const stop = new AbortController();
process.once("SIGTERM", () => stop.abort());
process.once("SIGINT", () => stop.abort());

const consumer = new KafkaConsumer({
  "bootstrap.servers": servers,
  "group.id": group,
  "auto.offset.reset": "earliest",
  "value.deserializer": "string",
});
consumer.subscribe([topic]);

// A handler's signal is not the run's. It aborts only when the work could no longer be committed.
async function ship({ value }, { signal }) {
  console.log(`packing ${value}`);
  await delay(500, undefined, { signal }); // Your slow work goes here.
  console.log(`shipped ${value}`);
}

try {
  await consumer.run(ship, { signal: stop.signal });
} finally {
  await consumer.close();
}
console.log("stopped");
