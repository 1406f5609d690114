import { describe, expect, onTestFinished, test } from "vitest";
import { OFFSETS_TOPIC } from "../../src/cluster/offsets-topic.ts";
import { numbered, take, testConsumer } from "../support/consumers.ts";
import { expectFlow, expectFlowAndCommit, underBothProtocols } from "./observed.ts";
import { Stage, TIMEOUTS } from "./stage.ts";

const stage = new Stage({});

describe.each([
  { fault: "killed", begin: "kill", end: "start", symptom: "NETWORK_EXCEPTION" },
  // It hands its work over first, so whether a request fails is a matter of timing.
  { fault: "stopped gracefully", begin: "stop", end: "start", symptom: undefined },
  { fault: "frozen", begin: "freeze", end: "thaw", symptom: "REQUEST_TIMED_OUT" },
])("a broker that is $fault", ({ begin, end, symptom }) => {
  async function fail(id: number, topic: string, members) {
    await expectFlowAndCommit(stage, topic, members);
    await stage.untilInSync(topic, OFFSETS_TOPIC);
    for (const member of members) member.forgetRequests();
    onTestFinished(() => stage.broker(id)[end]());
    await stage.broker(id)[begin]();
  }

  test("as leader: reading goes on at the next, once the position is checked there", async () => {
    const { coordinator, others } = await stage.roles();
    const [leader, successor] = others;
    const topic = await stage.admin.createTopic({ replicas: [[leader, successor]] });
    const members = await underBothProtocols(stage, topic, coordinator);

    await fail(leader, topic, members);
    await expectFlowAndCommit(stage, topic, members);

    for (const member of members) {
      if (symptom) expect(member.brokersOf("Fetch", symptom)).toContain(leader);
      const atSuccessor = member.requests.filter(({ broker }) => broker === successor).map(({ api }) => api);
      expect(atSuccessor).toContain("Fetch");
      expect(atSuccessor.slice(0, atSuccessor.indexOf("Fetch"))).toContain("OffsetForLeaderEpoch");
      expect(member.changes).toEqual(["assigned"]);
    }
  });

  test("as coordinator: commits and heartbeats follow the group, with no rebalance", async () => {
    const { coordinator, others } = await stage.roles();
    const topic = await stage.admin.createTopic({ replicas: [others] });
    const members = await underBothProtocols(stage, topic, coordinator);

    await fail(coordinator, topic, members);
    await expectFlowAndCommit(stage, topic, members);

    for (const member of members) {
      const successor = await stage.admin.coordinatorOf(member.groupId);
      expect(others).toContain(successor);
      expect(member.brokersOf("OffsetCommit")).toContain(successor);
      // The second shows that the first was accepted.
      const isHeartbeat = ({ api, broker }) => api === member.heartbeat && broker === successor;
      await member.until(() => member.requests.filter(isHeartbeat).length >= 2);
      if (symptom)
        expect(member.requests).toContainEqual(expect.objectContaining({ broker: coordinator, outcome: symptom }));
      // Asking the frozen broker who has replaced it would cost another request.timeout.ms of the session.
      expect(member.brokersOf("FindCoordinator", "REQUEST_TIMED_OUT")).toEqual([]);
    }
    await expectFlow(stage, topic, members);
    for (const member of members) expect(member.changes).toEqual(["assigned"]);
  });
});

test("seek, position, commitSync and committed stay right while the leader and coordinator bounces", async () => {
  const { coordinator, others } = await stage.roles();
  const topic = await stage.admin.createTopic({ replicas: [[coordinator, ...others]] });
  const partition = { topic, partition: 0 };
  await stage.admin.produce(topic, 0, numbered(1000));
  await stage.untilInSync(topic, OFFSETS_TOPIC);
  const config = { ...TIMEOUTS, "group.id": await stage.groupAt(coordinator), "enable.auto.commit": false };
  const consumer = testConsumer(stage.cluster.bootstrapServers, config);
  consumer.assign([partition]);

  async function round(offset: bigint) {
    consumer.seekToEnd();
    expect(await consumer.position(partition)).toBe(1000n);
    consumer.seek(partition, offset);
    await consumer.commitSync();
    expect(await consumer.committed([partition])).toMatchObject([{ offset }]);
    expect((await take(consumer, 1))[0]).toMatchObject({ offset, value: String(offset) });
  }
  await round(0n);
  let isBack = false;
  const broker = stage.broker(coordinator);
  const bounce = broker
    .kill()
    .then(() => broker.start())
    .finally(() => (isBack = true));
  for (let turn = 1n; !isBack; turn++) await round((turn * 337n) % 1000n);
  await bounce;
  await round(999n);
  expect(consumer.metrics().requests.FindCoordinator.count).toBeGreaterThan(1);
  expect(await stage.admin.describe(topic)).toMatchObject([{ leaderId: expect.toBeOneOf(others) }]);
});
