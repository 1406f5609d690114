import { randomUUID } from "node:crypto";
import { AdminClient, KafkaConsumer, KafkaProducer } from "kafka-wire";

const PARTITIONS = 4;
const CUSTOMERS = ["ada", "grace", "alan", "edsger", "barbara", "donald"];
const ITEMS = ["kettle", "lantern", "notebook", "compass", "blanket"];
const ORDERS = Array.from({ length: 10 }, (_, at) => ({
  key: CUSTOMERS[at % CUSTOMERS.length],
  value: { order: 1001 + at, item: ITEMS[at % ITEMS.length], quantity: 1 + (at % 3) },
}));
const PATIENCE_MS = 15_000;

type Consumers = Map<string, KafkaConsumer<string, string>>;

const uniqueName = (name: string) => `kafka-wire-demo-${name}-${randomUUID().slice(0, 8)}`;

/** Creates a topic, shows a producer and a group at work on it, and deletes it again. */
export async function tour(servers: string, signal: AbortSignal): Promise<void> {
  await requireCluster(servers, signal);
  const admin = new AdminClient({ "bootstrap.servers": servers, "default.api.timeout.ms": PATIENCE_MS });
  const topic = uniqueName("orders");
  try {
    await admin.createTopics([{ name: topic, partitions: PARTITIONS }]);
    console.log(`Created the topic ${topic}, with ${PARTITIONS} partitions.`);
    try {
      await shareOrders(servers, admin, topic, signal);
    } finally {
      await admin.deleteTopics([topic]);
      console.log(`\nDeleted the topic ${topic}.`);
    }
  } finally {
    await admin.close();
  }
}

/** A client would go on trying and warning for a minute, which is too long to wait after a typing mistake. */
async function requireCluster(servers: string, signal: AbortSignal): Promise<void> {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const probe = new AdminClient({ "bootstrap.servers": servers, logger });
  await probe.describeCluster({ timeoutMs: 3000, signal }).finally(() => probe.close());
}

async function shareOrders(servers: string, admin: AdminClient, topic: string, signal: AbortSignal): Promise<void> {
  const group = uniqueName("billing");
  const consumers: Consumers = new Map();
  for (const name of ["A", "B"]) {
    const consumer = new KafkaConsumer({
      "bootstrap.servers": servers,
      "group.id": group,
      "client.id": `demo-${name}`,
      "auto.offset.reset": "earliest",
      "enable.auto.commit": false,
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
    await writeOrders(servers, topic);
    console.log("\nLag before reading");
    await showLag(admin, group, topic, signal);
    await showRecords(consumers, signal);
    for (const consumer of consumers.values()) await consumer.commitSync(undefined, { signal });
    console.log("\nLag after committing");
    await showLag(admin, group, topic, signal);
  } finally {
    await Promise.all([...consumers.values()].map((consumer) => consumer.close(5000)));
  }
}

async function writeOrders(servers: string, topic: string): Promise<void> {
  const producer = new KafkaProducer({
    "bootstrap.servers": servers,
    "value.serializer": "json",
    "max.block.ms": PATIENCE_MS,
    "delivery.timeout.ms": PATIENCE_MS,
  });
  await producer.send(ORDERS.map((order) => ({ topic, ...order }))).finally(() => producer.close());
  console.log(`\nWrote ${ORDERS.length} orders. Each one's key, the customer, chose its partition.`);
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
      console.log(`  consumer ${name}  partition ${partition}  offset ${offset}  ${key.padEnd(7)}  ${value}`);
      seen++;
    }
  }
}

async function showLag(admin: AdminClient, group: string, topic: string, signal: AbortSignal): Promise<void> {
  const partitions = Array.from({ length: PARTITIONS }, (_, partition) => ({ topic, partition }));
  const commits = await admin.listConsumerGroupOffsets(group, { partitions, signal });
  const latest = partitions.map((partition) => ({ ...partition, timestamp: "latest" as const }));
  for (const { partition, offset: end } of await admin.listOffsets(latest, { signal })) {
    const { offset } = commits[partition];
    console.log(`  partition ${partition}  committed ${offset ?? "-"}  end ${end}  lag ${end - (offset ?? 0n)}`);
  }
}
