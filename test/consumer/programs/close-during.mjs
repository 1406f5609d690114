// Closes a consumer in one phase of its life, prints "closed", and must then exit with no help.
import { once } from "node:events";
import { createServer } from "node:net";
import { KafkaConsumer } from "kafka-wire";

const [bootstrap, topic, phase] = process.argv.slice(2);
const logger = { debug() {}, info() {}, warn() {}, error() {} };
const config = {
  "bootstrap.servers": bootstrap,
  "group.id": `${topic}-${phase}`,
  "fetch.max.wait.ms": 100_000,
  logger,
};

async function localPort(isKept) {
  const server = createServer((socket) => socket.unref())
    .listen(0, "127.0.0.1")
    .unref();
  await once(server, "listening");
  const { port } = server.address();
  if (!isKept) await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

if (phase === "refused") {
  // every failure must reach a promise that we hold, or the process dies of an unhandled rejection.
  const refused = { ...config, "bootstrap.servers": await localPort(false), "default.api.timeout.ms": 300 };
  const attempts = [
    (c) => c.poll(60_000),
    (c) => c.run(() => {}),
    (c) => c.commitSync([{ topic, partition: 0, offset: 0 }]),
  ];
  for (const attempt of attempts) {
    const consumer = new KafkaConsumer(refused);
    consumer.assign([{ topic, partition: 0 }]);
    consumer.commitAsync([{ topic, partition: 0, offset: 0 }]);
    await attempt(consumer).catch((error) =>
      console.log(error.code, error.message.includes(refused["bootstrap.servers"])),
    );
    await consumer.close();
  }
} else {
  if (phase === "silence") config["bootstrap.servers"] = await localPort(true);
  if (phase === "backoff")
    Object.assign(config, { "bootstrap.servers": await localPort(false), "retry.backoff.ms": 100_000 });
  const consumer = new KafkaConsumer(config);
  consumer.subscribe([topic]);
  const requests = () => consumer.metrics().requests;
  const hasCome = {
    connect: () => true,
    silence: () => true,
    backoff: () => requests().Metadata?.failed,
    join: () => requests().FindCoordinator,
    fetch: () => requests().ListOffsets,
  }[phase];
  while (!hasCome()) await consumer.poll(1);
  const poll = consumer.poll(100_000);
  if (phase === "silence" || phase === "fetch") await new Promise((resolve) => setTimeout(resolve, 100));
  await Promise.all([consumer.close(), poll]);
}
console.log("closed");
