// Sixteen consumers idle on an empty topic. Prints the heap's size after every 4,000 fetches.
import { setTimeout } from "node:timers/promises";
import { KafkaConsumer } from "kafka-wire";

const [bootstrap, topic] = process.argv.slice(2);
const consumers = Array.from({ length: 16 }, (_, at) => {
  const consumer = new KafkaConsumer({
    "bootstrap.servers": bootstrap,
    "group.id": `${topic}-${at}`,
    "fetch.max.wait.ms": 10,
    "auto.commit.interval.ms": 200,
  });
  consumer.subscribe([topic]);
  return consumer;
});
const styles = [
  async (consumer) => {
    for await (const _ of consumer);
  },
  (consumer) => consumer.run(() => {}),
  async (consumer) => {
    while (consumer.subscription().length > 0) await consumer.poll(5);
  },
];
const reading = consumers.map((consumer, at) => styles[at % 3](consumer));

const fetches = () => consumers.reduce((sum, consumer) => sum + (consumer.metrics().requests.Fetch?.count ?? 0), 0);
for (let round = 1; round <= 5; round++) {
  while (fetches() < round * 4000) await setTimeout(50);
  globalThis.gc();
  console.log(process.memoryUsage().heapUsed);
}
await Promise.all([...consumers.map((consumer) => consumer.close()), ...reading]);
