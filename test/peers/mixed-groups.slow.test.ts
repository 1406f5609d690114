import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { apis } from "../../src/protocol/index.ts";
import { startCluster } from "../../tools/kafka/index.ts";
import { Admin, uniqueName } from "../support/admin.ts";
import { testConsumer } from "../support/consumers.ts";
import { tap } from "../support/frames.ts";
import { installPeers, javaMember, kafkajsMember, kcatMember, requireKcat } from "./members.ts";

const PARTITIONS = [0, 1, 2, 3, 4, 5];
const WAIT = { timeout: 60_000 };
let cluster;
let admin;

beforeAll(async () => {
  requireKcat();
  installPeers();
  cluster = await startCluster();
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

function ourMember(groupId, topic, config) {
  const { transport, requests } = tap(apis.SyncGroup);
  const consumer = testConsumer(cluster.bootstrapServers, { "group.id": groupId, transport, ...config });
  consumer.subscribe([topic]);
  const read = [];
  const run = consumer.run(({ partition, offset }) => void read.push(`${partition} ${offset}`));
  return {
    read,
    get held() {
      return new Set(consumer.assignment().map(({ partition }) => partition));
    },
    isLeader: () => requests.at(-1).body.assignments.length > 0,
    stop: () => Promise.all([consumer.close(), run]),
  };
}

async function newGroup() {
  const topic = await admin.createTopic({ partitions: PARTITIONS.length });
  let offset = 0;
  return {
    topic,
    groupId: uniqueName("mixed"),
    /** Waits for an even split, then writes to every partition, and sees each record reach its holder alone. */
    async expectShared(members) {
      const isEven = () => members.every(({ held }) => held.size === PARTITIONS.length / members.length);
      await expect.poll(() => isEven() && members.flatMap(({ held }) => [...held]).sort(), WAIT).toEqual(PARTITIONS);
      const expected = members.map(({ held }) => [...held].map((partition) => `${partition} ${offset}`).sort());
      for (const partition of PARTITIONS) await admin.produce(topic, partition, ["record"]);
      await expect
        .poll(() => members.map(({ read }) => read.filter((line) => line.endsWith(` ${offset}`)).sort()), WAIT)
        .toEqual(expected);
      offset++;
    },
  };
}

// The first to join stays the leader for as long as it is a member.
describe.each(["range", "roundrobin", "cooperative-sticky"])("with Java and librdkafka under %s", (strategy) => {
  test.each(["ours", "java", "kcat"])("led by %s", async (leader) => {
    const { topic, groupId, expectShared } = await newGroup();
    const start = {
      ours: () => ourMember(groupId, topic, { "partition.assignment.strategy": strategy }),
      java: () => javaMember(cluster, groupId, topic, strategy),
      kcat: () => kcatMember(cluster, groupId, topic, strategy),
    };
    const members = { [leader]: start[leader]() };
    await expectShared([members[leader]]);
    for (const name of Object.keys(start)) members[name] ??= start[name]();
    await expectShared(Object.values(members));
    expect(members.ours.isLeader()).toBe(leader === "ours");
  });
});

test.each(["ours", "java"])("sticky, led by %s: each reads the other's user data", async (leader) => {
  const { topic, groupId, expectShared } = await newGroup();
  const ours = () => ourMember(groupId, topic, { "partition.assignment.strategy": "sticky" });
  const java = () => javaMember(cluster, groupId, topic, "sticky");
  const members = [leader === "ours" ? ours() : java()];
  await expectShared(members);
  members.push(leader === "ours" ? java() : ours());
  await expectShared(members);
  const before = members.map(({ held }) => [...held]);
  await expectShared([...members, ours()]);
  for (const [at, { held }] of members.entries()) expect(before[at]).toEqual(expect.arrayContaining([...held]));
});

test("with Java under KIP-848, each going on from the other's commits", async () => {
  const { topic, groupId, expectShared } = await newGroup();
  const java = javaMember(cluster, groupId, topic);
  await expectShared([java]);
  const ours = ourMember(groupId, topic, { "group.protocol": "consumer" });
  await expectShared([java, ours]);
  await ours.stop();
  await expectShared([java]);
  expect([...java.read, ...ours.read]).toHaveLength(18);
});

test("a running kafkajs group is taken over member by member, and then by Java, with nothing read twice", async () => {
  const { topic, groupId, expectShared } = await newGroup();
  const ours = () =>
    ourMember(groupId, topic, { "partition.assignment.strategy": ["roundrobin", "RoundRobinAssigner"] });
  const old = [await kafkajsMember(cluster, groupId, topic), await kafkajsMember(cluster, groupId, topic)];
  await expectShared(old);
  const first = ours();
  await expectShared([...old, first]);
  await old[0].stop();
  await expectShared([old[1], first]);
  const second = ours();
  await old[1].stop();
  await expectShared([first, second]);
  const java = javaMember(cluster, groupId, topic, "roundrobin");
  await expectShared([first, second, java]);
  expect([...old, first, second, java].flatMap(({ read }) => read)).toHaveLength(30);
});

test("we can lead kafkajs members", async () => {
  const { topic, groupId, expectShared } = await newGroup();
  const ours = ourMember(groupId, topic, { "partition.assignment.strategy": "RoundRobinAssigner" });
  await expectShared([ours]);
  await expectShared([ours, await kafkajsMember(cluster, groupId, topic)]);
  expect(ours.isLeader()).toBe(true);
});
