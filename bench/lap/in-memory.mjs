// Prints how long it takes from nothing to a group's first record, three times over in one new process. Given a server,
// it uses that; else a new in-memory Kafka each time.
import { AdminClient, KafkaConsumer, KafkaProducer } from "../../dist/index.js";
import { InMemoryKafka } from "../../dist/testing.js";

const [server] = process.argv.slice(2);

async function onRealKafka(topic) {
  const config = { "bootstrap.servers": server };
  const [admin, producer] = [new AdminClient(config), new KafkaProducer(config)];
  await admin.createTopics([{ name: topic }]);
  await producer.send({ topic, value: "created" });
  return { config, close: () => Promise.all([admin.close(), producer.close()]) };
}

function inMemory(topic) {
  const kafka = new InMemoryKafka({ topics: { [topic]: 1 } });
  kafka.write(topic, [{ value: "created" }]);
  return kafka;
}

const times = [];
while (times.length < 3) {
  const topic = `first-${crypto.randomUUID()}`;
  const start = performance.now();
  const kafka = server ? await onRealKafka(topic) : inMemory(topic);
  const consumer = new KafkaConsumer({ ...kafka.config, "group.id": topic, "auto.offset.reset": "earliest" });
  consumer.subscribe([topic]);
  await consumer[Symbol.asyncIterator]().next();
  times.push(performance.now() - start);
  await consumer.close();
  await kafka.close();
}
console.log(JSON.stringify(times));
