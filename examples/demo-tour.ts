import { KafkaConsumer } from "kafka-wire";
import { Admin, silentLogger, uniqueName } from "../test/support/admin.ts";

const PARTITIONS = 4;
const CUSTOMERS = ["ada", "grace", "alan", "edsger"];
const ITEMS = ["kettle", "lantern", "notebook", "compass", "blanket"];
const ORDERS = Array.from({ length: 10 }, (_, at) => ({
  partition: at % PARTITIONS,
  key: CUSTOMERS[at % PARTITIONS],
  value: JSON.stringify({ order: 1001 + at, item: ITEMS[at % ITEMS.length], quantity: 1 + (at % 3) }),
}));

type Consumers = Map<string, KafkaConsumer<string, string>>;

/** Creates a topic, shows a group at work on it, and deletes it again. */
export async function tour(servers: string, signal: AbortSignal): Promise<void> {
  await requireCluster(servers, signal);
  const admin = new Admin(servers, { "client.id": "kafka-wire-demo", "default.api.timeout.ms": 15_000 });
  try {
    // -1 asks for the cluster's default.
    const topic = await admin.createTopic({
      name: uniqueName("kafka-wire-demo-orders"),
      partitions: PARTITIONS,
      replicationFactor: -1,
    });
    console.log(`Created the topic ${topic}, with ${PARTITIONS} partitions.`);
    try {
      await shareOrders(servers, admin, topic, signal);
    } finally {
      await admin.deleteTopic(topic);
      console.log(`\nDeleted the topic ${topic}.`);
    }
  } finally {
    admin.close();
  }
}

/** A consumer would go on trying for a minute, which is too long to wait after a typing mistake. */
async function requireCluster(servers: string, signal: AbortSignal): Promise<void> {
  const probe = new KafkaConsumer({ "bootstrap.servers": servers, logger: silentLogger });
  await probe.listTopics({ timeoutMs: 3000, signal }).finally(() => probe.close());
}

async function shareOrders(servers: string, admin: Admin, topic: string, signal: AbortSignal): Promise<void> {
  const group = uniqueName("kafka-wire-demo-billing");
  const consumers: Consumers = new Map();
  for (const name of ["A", "B"]) {
    const consumer = new KafkaConsumer({
      "bootstrap.servers": servers,
      "group.id": group,
      "client.id": `demo-${name}`,
      "auto.offset.reset": "earliest",
      "allow.auto.create.topics": false,
      // A heartbeat is how the first member learns that the second has come.
      "heartbeat.interval.ms": 300,
      "key.deserializer": "string",
      "value.deserializer": "string",
    });
    consumer.subscribe([topic]);
    consumers.set(name, consumer);
  }
  try {
    console.log(`Consumers A and B join the new group ${group}.`);
    await showAssignment(consumers, signal);
    for (const order of ORDERS) await admin.produce(topic, order.partition, [order]);
    console.log(`\nWrote ${ORDERS.length} orders.`);
    await showRecords(consumers, signal);
    await showCommits(consumers, topic, signal);
  } finally {
    await Promise.all([...consumers.values()].map((consumer) => consumer.close(5000)));
  }
}

/** One poll of every consumer. */
async function pollAll(consumers: Consumers, signal: AbortSignal) {
  const polls = [...consumers].map(async ([name, consumer]) =>
    Array.from(await consumer.poll(100, { signal }), (record) => ({ name, ...record })),
  );
  return (await Promise.all(polls)).flat();
}

async function showAssignment(consumers: Consumers, signal: AbortSignal): Promise<void> {
  const hasItsShare = (consumer) => consumer.assignment().length === PARTITIONS / consumers.size;
  while (![...consumers.values()].every(hasItsShare)) await pollAll(consumers, signal);
  console.log("\nAssignment");
  for (const [name, consumer] of consumers) {
    const partitions = consumer.assignment().map(({ partition }) => partition);
    console.log(`  consumer ${name}  partitions ${partitions.join(", ")}`);
  }
}

async function showRecords(consumers: Consumers, signal: AbortSignal): Promise<void> {
  console.log("\nRecords");
  for (let seen = 0; seen < ORDERS.length; ) {
    for (const { name, partition, offset, key, value } of await pollAll(consumers, signal)) {
      console.log(`  consumer ${name}  partition ${partition}  offset ${offset}  ${key.padEnd(6)}  ${value}`);
      seen++;
    }
  }
}

async function showCommits(consumers: Consumers, topic: string, signal: AbortSignal): Promise<void> {
  for (const consumer of consumers.values()) await consumer.commitSync(undefined, { signal });
  const partitions = Array.from({ length: PARTITIONS }, (_, partition) => ({ topic, partition }));
  console.log("\nCommitted offsets (the next to read)");
  for (const { partition, offset } of await consumers.get("A").committed(partitions, { signal })) {
    console.log(`  partition ${partition}  offset ${offset}`);
  }
}
