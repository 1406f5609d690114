import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type Cluster, startCluster, startTool } from "../../../tools/kafka/index.ts";
import { Admin, type TopicOptions } from "../../support/admin.ts";
import { numbered, pollUntil, take, testConsumer, valuesOf } from "../../support/consumers.ts";
import { deferred } from "../../support/deferred.ts";
import { testProducer } from "../../support/producers.ts";
import { LONG_LOCKS, labelOf, newQueue, WAIT } from "./queues.ts";

let cluster: Cluster;
let admin: Admin;

beforeAll(async () => {
  cluster = await startCluster({ brokers: 3 });
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

const EXPLICIT = { "share.acknowledgement.mode": "explicit" };
const LOCK_MS = 3000;
const SHORT_LOCKS = { "share.record.lock.duration.ms": LOCK_MS };

async function queueOf(values: string[], options: TopicOptions = {}, groupConfigs = {}) {
  const queue = await newQueue(cluster.bootstrapServers, admin, options, groupConfigs);
  const send = async (more: string[], config = {}) => {
    const records = more.map((value, at) => ({ topic: queue.topic, value, partition: at % (options.partitions ?? 1) }));
    await testProducer(cluster.bootstrapServers, config).send(records);
  };
  if (values.length > 0) await send(values);
  return { ...queue, send };
}

const acceptedBy = (consumer) => () => consumer.metrics().acknowledgements.accepted;

test("it shares a group with Java's consumer, and each record goes to one of them", async () => {
  const { topic, groupId, member, send } = await queueOf(numbered(20, "early"));
  const [ours, theirs, { promise: gate, resolve: open }] = [[], [], deferred()];
  const consumer = member();
  void consumer.run(({ value }) => ours.push(value) && gate, { concurrency: 5 });
  await expect.poll(() => ours, WAIT).toHaveLength(5);

  const java = startTool(cluster, "console-share-consumer", ["--topic", topic, "--group", groupId]);
  onTestFinished(async () => void (await java.stop("SIGKILL")));
  createInterface(java.stdout).on("line", (line) => theirs.push(line));
  await expect.poll(() => theirs, WAIT).toEqual(numbered(15, "early", 5));
  open();
  await send(numbered(3000));
  await expect.poll(() => ours.length + theirs.length, WAIT).toBeGreaterThanOrEqual(3020);
  expect([...ours, ...theirs].sort()).toEqual([...numbered(20, "early"), ...numbered(3000)].sort());
  await expect.poll(acceptedBy(consumer), WAIT).toBe(ours.length);
});

describe("locks", () => {
  test("are renewed while a handler works", async () => {
    const { member } = await queueOf(["a", "b"], {}, SHORT_LOCKS);
    const [started, { promise: gate, resolve: open }] = [[], deferred()];
    const consumer = member();
    void consumer.run((record) => started.push(labelOf(record)) && gate);
    // Four renewals take two locks' time. The free handlers would get the records again if a lock ran out.
    await expect.poll(() => consumer.metrics().requests.ShareAcknowledge?.count, WAIT).toBeGreaterThanOrEqual(4);
    open();
    await expect.poll(acceptedBy(consumer), WAIT).toBe(2);
    expect([started, consumer.acquisitionLockTimeoutMs(), consumer.warnings]).toEqual([["a#1", "b#1"], LOCK_MS, []]);
  });

  test("run out after max.poll.interval.ms, and a late accept fails", async () => {
    const { member } = await queueOf(["a"], {}, SHORT_LOCKS);
    const slow = member({ "max.poll.interval.ms": 1000, "fetch.max.wait.ms": 0, "max.poll.records": 1 });
    await take(slow, 1);
    expect((await take(member(), 1)).map(labelOf)).toEqual(["a#2"]);
    expect(await slow.commitSync()).toMatchObject([{ error: { code: "INVALID_RECORD_STATE" } }]);
    // It has left the group meanwhile.
    await pollUntil(slow, () => slow.status().state === "running");
  });

  test("run out in a group that forbids renewal, and the handler is told", async () => {
    const { member } = await queueOf(["a"], {}, { ...SHORT_LOCKS, "share.renew.acknowledge.enable": false });
    const [consumer, events] = [member(), []];
    void consumer.run(async (record, { signal }) => {
      if (record.deliveryCount === 1) await new Promise((resolve) => signal.addEventListener("abort", resolve));
      events.push(labelOf(record));
    });
    await expect.poll(acceptedBy(consumer), WAIT).toBe(1);
    expect(events.sort()).toEqual(["a#1", "a#2"]);
    expect(consumer.warnings.join()).toContain("Renewing acquisition locks is not enabled");
  });
});

test("a record that always fails comes as often as the delivery limit says, and a rejected one once", async () => {
  const { member } = await queueOf(["poison", "rejected", "flaky", "good"], {}, { "share.delivery.count.limit": 3 });
  const [consumer, calls] = [member(), []];
  const handle = (record) => {
    calls.push(labelOf(record));
    if (record.value !== "good" && labelOf(record) !== "flaky#2") throw new Error("no");
  };
  void consumer.run(handle, { onError: (_, { value }) => (value === "rejected" ? "reject" : undefined) });
  const counts = { accepted: 2, released: 4, rejected: 1, failed: 0 };
  await expect.poll(() => consumer.metrics().acknowledgements, WAIT).toEqual(counts);
  expect(calls.sort()).toEqual(["flaky#1", "flaky#2", "good#1", "poison#1", "poison#2", "poison#3", "rejected#1"]);
});

test("an outage that outlasts the locks drops no record, and leaves the backlog alone", async () => {
  const { member } = await queueOf(numbered(1000), {}, SHORT_LOCKS);
  const [consumer, failed, stored] = [member({ "request.timeout.ms": 4 * LOCK_MS }), new Set(), new Set()];
  let isDown = true;
  void consumer.run(({ value }) => {
    (isDown ? failed : stored).add(value);
    if (isDown) throw new Error("down");
  });
  await expect.poll(() => consumer.status().reason, WAIT).toContain("have failed");
  expect(failed.size).toBeLessThan(200);
  isDown = false;
  await expect.poll(() => stored.size, WAIT).toBe(1000);
  expect(consumer.status().healthy).toBe(true);
});

test.each(["gzip", "snappy", "lz4", "zstd"])(
  "a batch that the broker compressed with %s is read in parts",
  async (codec) => {
    const { member } = await queueOf(numbered(100), { configs: { "compression.type": codec } });
    const consumer = member({ "share.acquire.mode": "record_limit", "max.poll.records": 30 });
    expect(valuesOf(await take(consumer, 100))).toEqual(numbered(100));
  },
);

test.each([
  ["read_uncommitted", ["kept", "aborted", "kept too", "last"]],
  ["read_committed", ["kept", "kept too", "last"]],
])("under %s, transactions' markers are acknowledged as gaps", async (level, expected) => {
  const { topic, member, send, lag } = await queueOf([], {}, { "share.isolation.level": level, ...LONG_LOCKS });
  for (const value of ["kept", "aborted", "kept too"]) {
    const transaction = await admin.beginTransaction(topic, 0);
    await transaction.produce([value]);
    await transaction.end(value === "aborted" ? "abort" : "commit");
  }
  await send(["last"]);
  const consumer = member();
  expect(valuesOf(await take(consumer, expected.length))).toEqual(expected);
  expect(await consumer.commitSync()).toEqual([{ topic, partition: 0, error: null }]);
  await expect.poll(lag, WAIT).toBe(0);
});

test("members with slow and failing handlers finish sixty partitions, each record once", async () => {
  const { member } = await queueOf(numbered(3000), { partitions: 60 });
  const finished = [];
  const members = [1, 8, 64].map((concurrency) => {
    const consumer = member();
    const handle = async ({ value, deliveryCount }) => {
      if (value % 50 === 0) await sleep(100);
      if (value % 97 === 0 && deliveryCount === 1) throw new Error("once");
      finished.push(value);
    };
    void consumer.run(handle, { concurrency });
    return consumer;
  });
  await expect.poll(() => members.reduce((sum, each) => sum + acceptedBy(each)(), 0), WAIT).toBe(3000);
  expect(finished.sort()).toEqual(numbered(3000).sort());
});

test("a group of another type is named as that", async () => {
  const { topic, groupId, member } = await queueOf(["a"]);
  const other = testConsumer(cluster.bootstrapServers, { "group.id": groupId });
  other.subscribe([topic]);
  await take(other, 1);
  await expect(member().poll(30_000)).rejects.toMatchObject({ message: expect.stringMatching(/another "group.id"/) });
});

test("explicit acknowledgements out of order reach several leaders", async () => {
  const { member } = await queueOf(numbered(300), { partitions: 6 });
  const consumer = member(EXPLICIT);
  const accepted = [];
  let seen = 0;
  await pollUntil(consumer, async (records) => {
    for (const record of records.slice(seen).reverse()) {
      const isReleased = record.value % 7 === 0 && record.deliveryCount === 1;
      consumer.acknowledge(record, isReleased ? "release" : "accept");
      if (!isReleased) accepted.push(record.value);
    }
    seen = records.length;
    for (const { error } of await consumer.commitSync()) expect(error).toBeNull();
    return accepted.length >= 300;
  });
  expect(accepted.sort()).toEqual(numbered(300).sort());
});

test("it survives the death of a broker that is a leader and the coordinator", async () => {
  const { groupId, member, send } = await queueOf(numbered(300, "a"), { partitions: 3, replicationFactor: 3 });
  const [finished, { promise: gate, resolve: open }] = [new Set(), deferred()];
  const consumer = member();
  const handle = async ({ value }) => {
    if (finished.size >= 100) await gate;
    finished.add(value);
  };
  const run = consumer.run(handle, { concurrency: 12 });
  await expect.poll(() => finished.size, WAIT).toBe(100);
  const coordinator = await admin.coordinatorOf(groupId);
  await cluster.brokers.find(({ id }) => id === coordinator).kill();
  open();
  await send(numbered(300, "b"));
  await expect.poll(() => finished.size, { ...WAIT, timeout: 120_000 }).toBe(600);
  const beats = () => consumer.metrics().requests.ShareGroupHeartbeat;
  const answered = beats().count - beats().failed;
  await expect.poll(() => beats().count - beats().failed, WAIT).toBeGreaterThan(answered + 2);
  expect(consumer.status()).toMatchObject({ state: "running", healthy: true });
  await consumer.close();
  await run;
});
