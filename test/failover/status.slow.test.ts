import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { AdminClient } from "../../src/index.ts";
import { type Cluster, startCluster } from "../../tools/kafka/index.ts";
import { Admin, silentLogger } from "../support/admin.ts";
import { PROTOCOLS, testConsumer } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

const SHORT = { "request.timeout.ms": 3000, "socket.connection.setup.timeout.ms": 2000 };
const PATIENTLY = { timeout: 90_000, interval: 100 };

let cluster: Cluster;
let admin: Admin;

beforeAll(async () => {
  cluster = await startCluster({ properties: { "log.cleaner.backoff.ms": 200 } });
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

test.each([
  ["freeze", "thaw"],
  ["kill", "start"],
])("%s and %s: working clients become unhealthy and recover, and resting ones stay healthy", async (harm, cure) => {
  const [broker] = cluster.brokers;
  const servers = cluster.bootstrapServers;
  const topic = await admin.createTopic();
  const partitions = [{ topic, partition: 0 }];
  const members = PROTOCOLS.map((protocol) => testConsumer(servers, { ...SHORT, "group.protocol": protocol }));
  const [loner, paused] = [0, 1].map(() => testConsumer(servers, { ...SHORT, "group.id": undefined }));
  const [busy, idle] = [0, 1].map(() => testProducer(servers, SHORT));
  const working = [...members, loner, busy];
  const statesOf = (clients) => clients.map((client) => client.status().state);

  await Promise.all([...working, paused, idle].map((client) => client.connect({ timeoutMs: 60_000 })));
  for (const member of members) member.subscribe([topic]);
  for (const consumer of [loner, paused]) consumer.assign(partitions);
  paused.pause(partitions);
  const values = [];
  for (const consumer of [...members, loner, paused]) void consumer.run(({ value }) => values.push(value));
  await Promise.all([busy, idle].map((producer) => producer.send({ topic, value: "before" })));
  await expect.poll(() => values.length, PATIENTLY).toBe(6);
  await expect.poll(() => statesOf(working), PATIENTLY).toEqual(Array(4).fill("running"));

  await broker[harm]();
  const sent = busy.send({ topic, value: "during" });
  await expect.poll(() => statesOf(working), PATIENTLY).toEqual(Array(4).fill("disconnected"));
  expect(statesOf([paused, idle])).toEqual(["paused", "running"]);
  for (const client of working) expect(client.status().reason).toContain(`:${broker.port}`);
  const late = new AdminClient({ "bootstrap.servers": servers, logger: silentLogger, ...SHORT });
  onTestFinished(() => late.close());
  await expect(late.connect()).rejects.toMatchObject({ code: "TIMEOUT", cause: { code: "NETWORK_EXCEPTION" } });

  await broker[cure]();
  await sent;
  await expect.poll(() => statesOf(working), PATIENTLY).toEqual(Array(4).fill("running"));
  await expect.poll(() => values.filter((value) => value === "during").length, PATIENTLY).toBe(3);
  await late.connect({ timeoutMs: 60_000 });
});

test("a fenced producer has failed", async () => {
  const topic = await admin.createTopic();
  const [old, successor] = [0, 1].map(() => testProducer(cluster.bootstrapServers, { "transactional.id": topic }));
  await old.initTransactions();
  old.beginTransaction();
  await old.send({ topic, value: "a" });
  await successor.initTransactions();
  await expect(old.commitTransaction()).rejects.toMatchObject({ code: "PRODUCER_FENCED" });
  expect([old.status().state, successor.status().state]).toEqual(["failed", "running"]);
});

test("untilEnd ends where the log cleaner has removed the last records before the end", async () => {
  const configs = { "cleanup.policy": "compact", "segment.ms": "50", "min.cleanable.dirty.ratio": "0" };
  const topic = await admin.createTopic({ configs });
  const partitions = [{ topic, partition: 0 }];
  const write = (key: string, value: string) => admin.produce(topic, 0, [{ key, value }]);
  const [reader, witness] = [0, 1].map(() => testConsumer(cluster.bootstrapServers, { "group.id": undefined }));
  const valuesOf = async (source) => {
    const values = [];
    for await (const { value } of source) values.push(value);
    return values;
  };
  await write("a", "kept");
  await write("b", "replaced");
  reader.assign(partitions);
  const source = reader.untilEnd();
  await expect.poll(() => reader.metrics().requests.ListOffsets, PATIENTLY).toBeDefined();

  witness.assign(partitions);
  const rollAndRead = async () => {
    await write("b", "late");
    witness.seekToBeginning();
    return valuesOf(witness.untilEnd());
  };
  await expect.poll(rollAndRead, PATIENTLY).not.toContain("replaced");
  expect(await valuesOf(source)).toEqual(["kept"]);
  expect(await valuesOf(reader.untilEnd())).toContain("late");
});
