import { expect, test } from "vitest";
import { platform } from "#platform";
import { OFFSETS_TOPIC } from "../../src/cluster/offsets-topic.ts";
import { FaultyProxy } from "../../tools/kafka/proxy.ts";
import { expectFlow, expectFlowAndCommit, NO_GROUP, Observed, underBothProtocols } from "./observed.ts";
import { Stage } from "./stage.ts";

const stage = new Stage({});

async function reading(config = {}) {
  const { coordinator } = await stage.roles();
  const topic = await stage.admin.createTopic({ replicationFactor: 3 });
  const members = await underBothProtocols(stage, topic, coordinator, config);
  await expectFlowAndCommit(stage, topic, members);
  await stage.untilInSync(topic, OFFSETS_TOPIC);
  for (const member of members) member.forgetRequests();
  return { topic, members, coordinator };
}

async function killEverything() {
  const { controller, brokers } = stage.cluster;
  await Promise.all([controller.end("SIGKILL"), ...brokers.map((broker) => broker.kill())]);
}

test("connections that go silent are given up at their deadline, and replaced", async () => {
  const { topic, members, coordinator } = await reading();
  const [{ leaderId }] = await stage.admin.describe(topic);

  const ends = stage.cluster.proxies.map((proxy) => proxy.silence());
  for (const member of members) {
    await member.until(() => member.brokersOf("Fetch", "REQUEST_TIMED_OUT").includes(leaderId));
    await member.until(() => member.brokersOf(member.heartbeat, "REQUEST_TIMED_OUT").includes(coordinator));
    expect(member.consumer.warnings).toContainEqual(expect.stringMatching(/No answer to \w+ from broker \d/));
  }
  for (const end of ends) end();

  await expectFlowAndCommit(stage, topic, members);
  for (const member of members) expect(member.changes).toEqual(["assigned"]);
});

test("a restart of the whole cluster is warned of and waited out, with a backoff", async () => {
  let connections = 0;
  const transport = {
    connect(address, listener) {
      connections++;
      return platform.transport.connect(address, listener);
    },
  };
  const { topic, members } = await reading({ transport });
  // With no offsets, a commit of partitions that have not moved would send nothing.
  const offsets = await members[0].consumer.committed([{ topic, partition: 0 }]);

  await killEverything();
  const [downAt, before] = [performance.now(), connections];
  const pending = Promise.all(members.map(({ consumer }) => consumer.commitSync(offsets, { timeoutMs: 120_000 })));
  for (const { consumer } of members) {
    await expect(consumer.commitSync(offsets, { timeoutMs: 2500 })).rejects.toMatchObject({
      code: "TIMEOUT",
      message: expect.stringMatching(/Cannot reach|Lost the connection/),
    });
    expect(consumer.warnings).toContainEqual(expect.stringMatching(/Cannot reach|Lost the connection/));
  }
  const perSecond = ((connections - before) / members.length / (performance.now() - downAt)) * 1000;
  expect(perSecond).toBeGreaterThan(0.5);
  expect(perSecond).toBeLessThan(20);

  await stage.cluster.controller.start();
  await Promise.all(stage.cluster.brokers.map((broker) => broker.start()));
  await pending;
  await expectFlowAndCommit(stage, topic, members);
  for (const member of members) {
    expect(member.brokersOf("FindCoordinator")).not.toEqual([]);
    await member.until(() => member.brokersOf(member.heartbeat).length > 0);
    expect(member.changes).toEqual(["assigned"]);
  }
});

// Last, since it leaves the cluster elsewhere.
test("a cluster that moves to other addresses is found again through the bootstrap name", async () => {
  const { brokers, proxies, controller } = stage.cluster;
  const resolving = (address) =>
    address.host === "kafka.test" ? { host: brokers[0].host, port: proxies[0].port } : address;
  const config = {
    "bootstrap.servers": "kafka.test:9092",
    transport: { connect: (address, listener) => platform.transport.connect(resolving(address), listener) },
  };
  const { topic, members } = await reading(config);
  const stranded = new Observed(stage, topic, { ...config, ...NO_GROUP, "metadata.recovery.strategy": "none" });
  const end = await expectFlow(stage, topic, [stranded, ...members]);

  await killEverything();
  for (const [at, { port }] of brokers.entries()) {
    proxies[at].close();
    proxies[at] = await FaultyProxy.open(port);
  }
  for (const reader of [stranded, ...members]) reader.forgetRequests();
  await controller.start();
  await Promise.all(brokers.map((broker, at) => broker.start({ advertisedPort: proxies[at].port })));

  await expectFlowAndCommit(stage, topic, members);
  for (const { requests } of members) {
    const answered = requests.filter(({ outcome }) => outcome === "answered");
    // A bootstrap server has a negative id.
    expect(answered[0]).toMatchObject({ broker: -1, port: 9092 });
    for (const api of ["Fetch", "OffsetCommit"]) {
      const { broker, port } = answered.findLast((request) => request.api === api);
      expect(port).toBe(proxies[broker - 1].port);
    }
  }
  expect(stranded.records).toHaveLength(Number(end));
  expect(new Set(stranded.requests.map(({ outcome }) => outcome))).toEqual(new Set(["NETWORK_EXCEPTION"]));
});
