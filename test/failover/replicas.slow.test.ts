import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { platform } from "#platform";
import { OFFSETS_TOPIC } from "../../src/cluster/offsets-topic.ts";
import { apis } from "../../src/protocol/index.ts";
import { runTool, type ToolName } from "../../tools/kafka/index.ts";
import { numbered, valuesOf } from "../support/consumers.ts";
import { readRequest } from "../support/frames.ts";
import { expectFlow, expectFlowAndCommit, NO_GROUP, Observed, underBothProtocols } from "./observed.ts";
import { PATIENTLY, Stage } from "./stage.ts";

const stage = new Stage({
  "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
  "offsets.topic.replication.factor": 1,
});

async function tool(name: ToolName, args: string[], input?: string) {
  const { exitCode, stdout, stderr } = await runTool(stage.cluster, name, args, input);
  expect(exitCode, `${stdout}${stderr}`).toBe(0);
}

async function reassign(topic: string, replicas: number[]) {
  const plan = JSON.stringify({ version: 1, partitions: [{ topic, partition: 0, replicas }] });
  const file = join(mkdtempSync(join(tmpdir(), "kafka-wire-test-")), "plan.json");
  onTestFinished(() => rmSync(dirname(file), { recursive: true }));
  writeFileSync(file, plan);
  await tool("reassign-partitions", ["--execute", "--reassignment-json-file", file]);
  await vi.waitFor(async () => expect(await stage.admin.describe(topic)).toMatchObject([{ replicas }]), PATIENTLY);
}

test("a partition that is reassigned is followed to a broker that never had it", async () => {
  const topic = await stage.admin.createTopic({ replicas: [[1]] });
  const members = await underBothProtocols(stage, topic, (await stage.roles()).coordinator);
  await expectFlowAndCommit(stage, topic, members);

  await reassign(topic, [2]);
  await expectFlowAndCommit(stage, topic, members);
  for (const member of members) {
    expect(member.brokersOf("Fetch")).toEqual([1, 2]);
    expect(member.brokersOf("OffsetForLeaderEpoch")).toContain(2);
    expect(member.changes).toEqual(["assigned"]);
    expect(member.consumer.warnings).toEqual([]);
  }
});

test("the old leader's hint is enough to reach the new one, with no Metadata (KIP-951)", async () => {
  let dropsMetadata = false;
  const transport = {
    connect(address, listener) {
      const socket = platform.transport.connect(address, listener);
      const write = (frame) => (dropsMetadata && readRequest(frame).api === apis.Metadata) || socket.write(frame);
      return { write, close: socket.close };
    },
  };
  const topic = await stage.admin.createTopic({ replicas: [[1, 2]] });
  await reassign(topic, [2, 1]);
  const reader = new Observed(stage, topic, { ...NO_GROUP, transport, "request.timeout.ms": 120_000 });
  await expectFlow(stage, topic, [reader]);
  expect(reader.brokersOf("Fetch")).toEqual([1]);

  dropsMetadata = true;
  reader.forgetRequests();
  await tool("leader-election", ["--election-type", "preferred", "--topic", topic, "--partition", "0"]);
  await expectFlow(stage, topic, [reader]);
  expect(reader.brokersOf("OffsetForLeaderEpoch")).toEqual([2]);
  expect(reader.brokersOf("Fetch").at(-1)).toBe(2);
  expect(reader.brokersOf("Metadata")).toEqual([]);
});

test("client.rack reads from the closest replica, and from the leader once that is gone (KIP-392)", async () => {
  const topic = await stage.admin.createTopic({ replicas: [[1, 2, 3]] });
  const near = new Observed(stage, topic, { ...NO_GROUP, "client.rack": "rack-3" });
  const plain = new Observed(stage, topic, NO_GROUP);
  await expectFlow(stage, topic, [near, plain]);
  await near.until(() => near.brokersOf("Fetch").includes(3));
  expect(near.brokersOf("ListOffsets")).toEqual([1]);

  near.forgetRequests();
  await expectFlow(stage, topic, [near, plain]);
  expect(near.brokersOf("Fetch")).toEqual([3]);
  expect(plain.brokersOf("Fetch")).toEqual([1]);

  onTestFinished(() => stage.broker(3).start());
  await stage.broker(3).kill();
  await expectFlow(stage, topic, [near]);
  expect(near.brokersOf("Fetch", "NETWORK_EXCEPTION")).toEqual([3]);
  expect(near.brokersOf("Fetch").at(-1)).toBe(1);
});

test("records lost in an unclean election are reported with their range (KIP-320)", async () => {
  const { coordinator, others } = await stage.roles();
  const [leader, laggard] = others;
  const configs = { "unclean.leader.election.enable": "true" };
  const topic = await stage.admin.createTopic({ replicas: [[leader, laggard]], configs });
  const partition = { topic, partition: 0 };
  const lenient = new Observed(stage, topic, NO_GROUP);
  const strict = new Observed(stage, topic, { ...NO_GROUP, "auto.offset.reset.out.of.range": "none" });
  const group = { "group.id": await stage.groupAt(coordinator) };
  const earlier = new Observed(stage, topic, group);
  await expectFlow(stage, topic, [lenient, strict, earlier]);

  await stage.broker(laggard).stop();
  await expectFlow(stage, topic, [lenient, strict, earlier]);
  await earlier.consumer.close();
  onTestFinished(() => stage.broker(leader).start());
  await stage.broker(leader).kill();
  await stage.broker(laggard).start();
  // The log grows past the old position, so no fetch would be out of range: only the epochs show the loss.
  const rewritten = numbered(15, "new");
  expect(await stage.admin.produce(topic, 0, rewritten)).toBe(10n);

  const range = `${topic}-0 was truncated: offsets 10 to 19, already read, are no longer in its log`;
  const later = new Observed(stage, topic, group);
  for (const [reader, before] of [
    [lenient, 20],
    [later, 0],
  ]) {
    await reader.until(() => reader.records.at(-1)?.offset === 24n);
    expect(valuesOf(reader.records.slice(before))).toEqual(rewritten);
    expect(reader.brokersOf("OffsetForLeaderEpoch")).toContain(laggard);
    expect(reader.consumer.warnings).toContainEqual(
      expect.stringContaining(`${range}. Reading continues at offset 10.`),
    );
  }

  await vi.waitUntil(() => strict.failure, PATIENTLY);
  expect(strict.failure).toMatchObject({ ...partition, code: "LOG_TRUNCATION", offset: 10n });
  expect(strict.failure.message).toContain(range);
  expect(strict.records).toHaveLength(20);
  strict.consumer.seek(partition, strict.failure.offset);
  strict.run();
  await strict.until(() => strict.records.length === 35);
  expect(valuesOf(strict.records.slice(20))).toEqual(rewritten);
});

test("with offsets.topic.replication.factor=1 and that broker down, a commit's error says so", async () => {
  const { coordinator, others } = await stage.roles();
  const topic = await stage.admin.createTopic({ replicas: [others] });
  const members = await underBothProtocols(stage, topic, coordinator);
  await expectFlowAndCommit(stage, topic, members);
  const homes = (await stage.admin.describe(OFFSETS_TOPIC)).filter(({ leaderId }) => leaderId === coordinator);
  expect(homes).toHaveLength(1);
  const place = `${OFFSETS_TOPIC}-${homes[0].partition}, whose only replica is on broker ${coordinator}`;
  const explanation = new RegExp(`${place}.*offsets\\.topic\\.replication\\.factor`);

  await stage.broker(coordinator).stop();
  await expectFlow(stage, topic, members);
  for (const { consumer } of members) {
    await expect(consumer.commitSync(undefined, { timeoutMs: 2000 })).rejects.toMatchObject({
      code: "TIMEOUT",
      message: expect.stringMatching(explanation),
      cause: { code: "COORDINATOR_NOT_AVAILABLE" },
    });
  }
  for (const member of members)
    await member.until(() => member.consumer.warnings.some((line) => explanation.test(line)));

  await stage.broker(coordinator).start();
  await expectFlowAndCommit(stage, topic, members);
});
