import { once } from "node:events";
import { connect } from "node:net";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { sized } from "../../src/debug/wire/message.ts";
import { apis } from "../../src/protocol/index.ts";
import { uniqueName } from "../support/admin.ts";
import { pollUntil, sharedBroker } from "../support/consumers.ts";
import { commit, fillTopic, groups, groupsJson, sameAsJava } from "./groups-run.ts";
import { tempFile } from "./tool-file.ts";

const { cluster, admin, consumer } = sharedBroker();
const topic = uniqueName("orders");

beforeAll(async () => void (await fillTopic(admin, topic)));

async function idleGroup(name = uniqueName("group")): Promise<string> {
  await commit(cluster.bootstrapServers, name, topic, [4, 5]);
  return name;
}

const committed = async (group: string) =>
  (await groupsJson(cluster, ["--describe", "--group", group])).objects.map(({ currentOffset }) => currentOffset);

test("lag and members are as Kafka's tool shows them, under both protocols", async () => {
  const [classic, modern] = [await idleGroup(), await idleGroup()];
  const members = [
    consumer({ "group.id": classic, "enable.auto.commit": false }),
    consumer({ "group.id": modern, "enable.auto.commit": false, "group.protocol": "consumer" }),
  ];
  for (const member of members) member.subscribe([topic]);
  await pollUntil(members, () => members.every((member) => member.assignment().length === 3));
  const both = `--describe --group ${classic} --group ${modern}`;
  expect((await sameAsJava(cluster, both)).stdout).toMatch(/ 0 +4 +10 +6 /);
  expect((await sameAsJava(cluster, `${both} --members --verbose`)).stdout).toContain(`${topic}:0,1,2`);

  const refused = await groupsJson(cluster, `--reset-offsets --group ${modern} --all-topics --to-earliest --execute`);
  expect(refused).toEqual({ objects: [], stderr: expect.stringContaining("is inactive"), exitCode: 1 });
  for (const group of [classic, modern]) {
    expect(await groups(cluster, `--reset-offsets --group ${group} --all-topics --to-current --export`)).toEqual({
      stdout: `${topic},0,4\n${topic},1,5\n\n`,
      stderr: expect.stringContaining("is running"),
      exitCode: 0,
    });
  }
});

test.each([
  ["--describe", "not found"],
  ["--delete", "could not be deleted"],
  [`--delete-offsets --topic ${topic}:0 --json`, "does not exist"],
  ["--reset-offsets --all-topics --to-current --export", "There is no consumer group"],
])("%s on a missing group fails, and says so on standard error only", async (args, reason) => {
  const { stdout, stderr, exitCode } = await groups(cluster, `${args} --group ${uniqueName("absent")}`);
  expect([stderr, exitCode]).toEqual([expect.stringContaining(reason), 1]);
  expect(stdout).toMatch(args.includes("--json") ? /^\{.*\}\n$/ : /^$/);
});

test("an export holds rows and no notices", async () => {
  const args = `--reset-offsets --group ${await idleGroup()} --topic ${topic}:2 --by-duration PT1H --export`;
  expect(await groups(cluster, args)).toMatchObject({ stdout: `${topic},2,0\n\n`, exitCode: 0 });
});

/** A stable classic group of one member, with any protocol type and any bytes for its assignment. */
async function classicGroup(protocolType: string, assignment: Uint8Array): Promise<string> {
  const groupId = uniqueName("odd");
  await admin.coordinatorOf(groupId);
  const send = (api, body) => admin.cluster.network.send(cluster.brokers[0], api, { groupId, ...body });
  const protocols = [{ name: "range", metadata: new Uint8Array(10) }];
  const join = (memberId: string) =>
    send(apis.JoinGroup, { memberId, protocolType, protocols, sessionTimeoutMs: 60_000, rebalanceTimeoutMs: 60_000 });
  const { memberId, generationId } = await join((await join("")).memberId);
  onTestFinished(async () => void (await send(apis.LeaveGroup, { members: [{ memberId }] })));
  const assignments = [{ memberId, assignment }];
  const sync = { memberId, generationId, protocolType, protocolName: "range", assignments };
  expect((await send(apis.SyncGroup, sync)).errorCode).toBe(0);
  return groupId;
}

async function shareGroup(): Promise<string> {
  const groupId = uniqueName("share");
  await admin.coordinatorOf(groupId);
  const compact = (text: string) => Buffer.concat([Buffer.of(text.length + 1), Buffer.from(text)]);
  const socket = connect(cluster.brokers[0]);
  onTestFinished(() => void socket.destroy());
  // ShareGroupHeartbeat v1, which has no codec here: the group, the member, epoch 0, no rack and one topic.
  const header = Buffer.from("004c000100000001ffff00", "hex");
  socket.write(
    sized(header, compact(groupId), compact("m"), Buffer.of(0, 0, 0, 0, 0, 2), compact("absent"), Buffer.of(0)),
  );
  const [response] = await once(socket, "data");
  expect(response.readInt16BE(13), "the error code").toBe(0);
  return groupId;
}

test.each([
  ["connect", () => classicGroup("connect", Uint8Array.of(1))],
  ["share", shareGroup],
])("a %s group is named as that, is not reset, and hides no other group", async (kind, create) => {
  const [other, plain] = [await create(), await idleGroup()];
  const failure = { stderr: expect.stringContaining(`It is a "${kind}" group`), exitCode: 1 };
  expect(await groups(cluster, `--describe --group ${other} --group ${plain}`)).toEqual({
    ...failure,
    stdout: expect.stringContaining(plain),
  });
  const reset = `--reset-offsets --group ${other} --topic ${topic} --to-earliest --execute`;
  expect(await groups(cluster, reset)).toEqual({ ...failure, stdout: "" });
});

test("--all-groups names a member whose assignment cannot be read, and shows the other groups", async () => {
  const [odd, plain] = [await classicGroup("consumer", Uint8Array.of(0, 0, 7)), await idleGroup()];
  expect(await groups(cluster, "--describe --all-groups")).toEqual({
    stdout: expect.stringContaining(plain),
    stderr: expect.stringContaining(`of group "${odd}" has an assignment that cannot be read`),
    exitCode: 1,
  });
});

test("a reset is as Kafka's tool makes it", async () => {
  const prefix = uniqueName("group");
  for (const twin of ["java", "wire"]) await idleGroup(`${prefix}-${twin}`);
  const to = "--to-datetime 2024-01-31T09:33:00.000";
  await sameAsJava(cluster, `--reset-offsets --group ${prefix}-TWIN --topic ${topic} ${to} --execute`);
  expect(await committed(`${prefix}-wire`)).toEqual(["3", "3", "0"]);
});

test("--json gives offsets as strings, and null for what is missing", async () => {
  const group = await idleGroup();
  const [offsets, state] = await Promise.all([
    groupsJson(cluster, `--describe --group ${group}`),
    groupsJson(cluster, `--describe --group ${group} --state`),
  ]);
  expect(offsets.objects[0]).toEqual({
    ...{ group, topic, partition: 0, leaderEpoch: 0, currentOffset: "4", logEndOffset: "10", lag: "6" },
    ...{ consumerId: null, host: null, clientId: null },
  });
  expect(state.objects).toEqual([
    {
      ...{ group, type: "classic", state: "Empty", coordinator: cluster.brokers[0], members: 0 },
      ...{
        offsetsPartition: expect.any(Number),
        assignmentStrategy: null,
        groupEpoch: null,
        targetAssignmentEpoch: null,
      },
    },
  ]);
});

test("what is exported undoes a reset, for a group whose id looks like a formula", async () => {
  const [odd, plain] = [await idleGroup(uniqueName('=SUM(1,"2")')), await idleGroup()];
  const reset = (...args: string[]) => groups(cluster, ["--reset-offsets", "--group", odd, "--group", plain, ...args]);
  const saved = await reset("--all-topics", "--to-current", "--export");
  await reset("--all-topics", "--to-earliest", "--execute");
  expect(await committed(odd)).toEqual(["2", "0"]);
  await reset("--from-file", tempFile(saved.stdout), "--execute");
  expect(await committed(odd)).toEqual(["4", "5"]);
});

test("with a bad line in the file, a dry run shows the lines before it, and --execute changes nothing", async () => {
  const group = await idleGroup();
  const reset = (second: string, mode: string) =>
    groupsJson(cluster, [
      "--reset-offsets",
      "--group",
      group,
      mode,
      "--from-file",
      tempFile(`${topic},0,7\n${second}\n`),
    ]);
  const failure = (message: string, objects = []) => ({
    objects,
    stderr: expect.stringContaining(message),
    exitCode: 1,
  });
  expect(
    await Promise.all([
      reset(`${topic},1,x`, "--dry-run"),
      reset(`${topic},1,x`, "--execute"),
      reset(`${topic},3,0`, "--execute"),
      reset(`${topic}x,1,0`, "--execute"),
      reset(`${topic}x,1,0\n${topic},1,0`, "--dry-run"),
    ]),
  ).toEqual([
    failure("line 2: the offset", [{ group, topic, partition: 0, newOffset: "7", executed: false }]),
    failure("line 2: the offset"),
    failure(`line 2: ${topic} has no partition 3`),
    failure(`line 2: There is no topic "${topic}x". Did you mean "${topic}"?`),
    failure("line 2: There is no topic", [{ group, topic, partition: 0, newOffset: "7", executed: false }]),
  ]);
  expect(await committed(group)).toEqual(["4", "5"]);
});

test("a row of the file that no group takes is named by its line", async () => {
  const group = await idleGroup();
  const file = tempFile(`${group},${topic},0,7\n\n${group}x,${topic},1,0\n`);
  const { stderr } = await groups(cluster, ["--reset-offsets", "--group", group, "--from-file", file, "--execute"]);
  expect(stderr).toContain(`line 3, of group "${group}x"`);
  expect(await committed(group)).toEqual(["7", "5"]);
});

test("a mistyped group gets the nearest", async () => {
  const group = await idleGroup();
  const { stderr } = await sameAsJava(cluster, `--describe --group ${group}x`);
  expect(stderr).toContain(`Did you mean "${group}"?`);
});

test("--delete-offsets gives the nearest to a mistyped topic, whether or not partitions are named", async () => {
  const group = await idleGroup();
  const results = await Promise.all(
    [`${topic}x`, `${topic}x:0,1`, `${topic}:7`].map((choice) =>
      groups(cluster, `--delete-offsets --group ${group} --topic ${choice}`),
    ),
  );
  const hint = `kafka-wire: There is no topic "${topic}x". Did you mean "${topic}"?\n`;
  expect(results.map(({ stderr }) => stderr.endsWith(hint))).toEqual([true, true, false]);
});
