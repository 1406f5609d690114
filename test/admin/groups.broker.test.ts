import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, PROTOCOLS, pollUntil, sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { failureOf, outcomesOf, rowsOf, testAdmin, toolSays } from "./support.ts";

const { cluster, admin: setup, consumer } = sharedBroker({ "enable.auto.commit": false });
const connect = () => testAdmin(cluster.bootstrapServers);

describe.each(PROTOCOLS)("a %s group", (type) => {
  /** A settled group with a partition for each member. */
  async function groupOf(...configs) {
    const topic = await setup.createTopic({ partitions: configs.length });
    const groupId = uniqueName("group");
    const members = configs.map((config) => consumer({ "group.id": groupId, "group.protocol": type, ...config }));
    for (const member of members) member.subscribe([topic]);
    const admin = connect();
    await pollUntil(members, async () => {
      if (!members.every((member) => member.assignment().length === 1)) return false;
      return (await admin.describeConsumerGroups([groupId]))[0].state === "Stable";
    });
    return { admin, topic, groupId, members };
  }

  test("is listed and described as its members, and kafka-consumer-groups, know it", async () => {
    const { admin, groupId, members } = await groupOf(
      { "client.id": "a", "group.instance.id": "one" },
      { "client.id": "b" },
    );
    const [group] = await admin.describeConsumerGroups([groupId]);
    // In a container the broker sees the bridge's gateway, not the loopback.
    const listedMembers = await toolSays(cluster, "consumer-groups", "--describe", "--members", "--group", groupId);
    const [host] = /\/\d+(\.\d+){3}/.exec(listedMembers);
    const epoch = type === "consumer" ? members[0].groupMetadata().generationId : null;
    expect({ ...group, members: group.members.toSorted((a, b) => a.clientId.localeCompare(b.clientId)) }).toEqual({
      groupId,
      type,
      state: "Stable",
      isSimpleConsumerGroup: false,
      partitionAssignor: type === "consumer" ? "uniform" : "range",
      coordinator: cluster.brokers[0],
      groupEpoch: epoch,
      targetAssignmentEpoch: epoch,
      members: members.map((member, at) => ({
        memberId: member.groupMetadata().memberId,
        groupInstanceId: ["one", null][at],
        clientId: "ab"[at],
        host,
        type,
        assignment: member.assignment(),
        targetAssignment: type === "consumer" ? member.assignment() : null,
        memberEpoch: epoch,
      })),
    });
    const [row] = rowsOf(
      await toolSays(cluster, "consumer-groups", "--describe", "--state", "--group", groupId),
      groupId,
    );
    expect(row.slice(-3)).toEqual([group.partitionAssignor, group.state, "2"]);

    const listed = async (options) =>
      (await admin.listConsumerGroups(options)).filter((each) => each.groupId === groupId);
    const listing = { groupId, type, state: "Stable", isSimpleConsumerGroup: false };
    expect(await listed({})).toEqual([listing]);
    expect(await listed({ states: ["stable", "Empty"], types: [type] })).toEqual([listing]);
    expect(await listed({ states: ["Empty"] })).toEqual([]);
    expect(await listed({ types: PROTOCOLS.filter((each) => each !== type) })).toEqual([]);
  });

  test("keeps its offsets, and itself, from being changed while it has members", async () => {
    const { admin, topic, groupId, members } = await groupOf({});
    const [read, unread] = [topic, await setup.createTopic()].map((each) => ({ topic: each, partition: 0 }));
    await members[0].commitSync([read, unread].map((each) => ({ ...each, offset: 0, metadata: "note" })));

    expect(await failureOf(admin.alterConsumerGroupOffsets(groupId, [{ ...read, offset: 1 }]))).toMatchObject({
      code: "UNKNOWN_MEMBER_ID",
      message: expect.stringContaining("The group has members"),
    });
    expect(await outcomesOf(admin.deleteConsumerGroupOffsets(groupId, [read, unread]))).toEqual([
      "GROUP_SUBSCRIBED_TO_TOPIC",
      unread,
    ]);
    expect(await admin.listConsumerGroupOffsets(groupId)).toMatchObject([{ ...read, offset: 0n, metadata: "note" }]);
    expect(await outcomesOf(admin.deleteConsumerGroups([groupId]))).toEqual(["NON_EMPTY_GROUP"]);

    await members[0].close();
    await setup.produce(topic, 0, numbered(3));
    await admin.alterConsumerGroupOffsets(groupId, [{ ...read, offset: 2 }]);
    const next = consumer({ "group.id": groupId, "group.protocol": type });
    next.subscribe([topic]);
    expect(valuesOf(await take(next, 1))).toEqual(["2"]);
    await next.close();

    expect(await outcomesOf(admin.deleteConsumerGroups([uniqueName("missing"), groupId]))).toEqual([
      "GROUP_ID_NOT_FOUND",
      { groupId },
    ]);
    expect(await outcomesOf(admin.describeConsumerGroups([groupId]))).toEqual(["GROUP_ID_NOT_FOUND"]);
    expect(await admin.listConsumerGroupOffsets(groupId)).toEqual([]);
  });

  test("loses members by instance id, by member id, or all at once", async () => {
    const { admin, groupId, members } = await groupOf(...["a", "b", "c"].map((id) => ({ "group.instance.id": id })));
    const { memberId } = members[1].groupMetadata();
    // Static members keep their places when they close.
    await Promise.all(members.map((member) => member.close()));
    const left = async () =>
      (await admin.describeConsumerGroups([groupId]))[0].members.map((each) => each.groupInstanceId);

    const removing = admin.removeMembersFromConsumerGroup(groupId, [
      { groupInstanceId: "z" },
      { groupInstanceId: "a" },
      { memberId },
    ]);
    expect(await outcomesOf(removing)).toEqual([
      "UNKNOWN_MEMBER_ID",
      { groupInstanceId: "a", memberId: "" },
      { groupInstanceId: null, memberId },
    ]);
    expect(await left()).toEqual(["c"]);
    expect(await admin.removeMembersFromConsumerGroup(groupId, "all", { reason: "a test" })).toMatchObject([
      { groupInstanceId: "c" },
    ]);
    expect(await left()).toEqual([]);
    expect(await admin.removeMembersFromConsumerGroup(groupId, "all")).toEqual([]);
  });
});

test("offsets make a group, and are altered and deleted as kafka-consumer-groups sees them", async () => {
  const admin = connect();
  const [topic, groupId] = [await setup.createTopic({ partitions: 4 }), uniqueName("group")];
  const at = (partition) => ({ topic, partition });
  const altering = admin.alterConsumerGroupOffsets(groupId, [
    { ...at(2), offset: 2n ** 60n, leaderEpoch: 0, metadata: "grüße" },
    { ...at(1), offset: 6 },
    { ...at(0), offset: 5 },
    { ...at(3), offset: 1, metadata: "x".repeat(5000) },
    { ...at(4), offset: 1 },
  ]);
  expect(await outcomesOf(altering)).toEqual([
    at(2),
    at(1),
    at(0),
    "OFFSET_METADATA_TOO_LARGE",
    "UNKNOWN_TOPIC_OR_PARTITION",
  ]);
  expect(await outcomesOf(admin.deleteConsumerGroupOffsets(groupId, [at(4), at(1)]))).toEqual([
    "UNKNOWN_TOPIC_OR_PARTITION",
    at(1),
  ]);

  const rows = rowsOf(await toolSays(cluster, "consumer-groups", "--describe", "--group", groupId), groupId);
  expect(rows.map((row) => row.slice(1, 4))).toEqual([
    [topic, "0", "5"],
    [topic, "2", `${2n ** 60n}`],
  ]);
  const first = { ...at(0), offset: 5n, leaderEpoch: null, metadata: "" };
  expect(await admin.listConsumerGroupOffsets(groupId, { requireStable: true })).toEqual([
    first,
    { ...at(2), offset: 2n ** 60n, leaderEpoch: 0, metadata: "grüße" },
  ]);
  expect(await admin.listConsumerGroupOffsets(groupId, { partitions: [at(1), at(0), at(0)] })).toEqual([
    { ...at(1), offset: null, leaderEpoch: null, metadata: "" },
    first,
    first,
  ]);
  expect(await outcomesOf(admin.describeConsumerGroups([groupId, uniqueName("missing")]))).toMatchObject([
    { type: "classic", state: "Empty", isSimpleConsumerGroup: true, members: [] },
    "GROUP_ID_NOT_FOUND",
  ]);
});

test("a group that does not exist has no offsets or members to remove", async () => {
  const admin = connect();
  const [topic, groupId] = [await setup.createTopic(), uniqueName("missing")];
  expect(await outcomesOf(admin.deleteConsumerGroupOffsets(groupId, [{ topic, partition: 0 }]))).toEqual([
    "GROUP_ID_NOT_FOUND",
  ]);
  expect((await failureOf(admin.removeMembersFromConsumerGroup(groupId, "all"))).code).toBe("GROUP_ID_NOT_FOUND");
  expect(await outcomesOf(admin.removeMembersFromConsumerGroup(groupId, [{ memberId: "m" }]))).toEqual([
    "UNKNOWN_MEMBER_ID",
  ]);
});

test("records and results can be passed back as they are", async () => {
  const admin = connect();
  const [topic, groupId] = [await setup.createTopic({ partitions: 1 }), uniqueName("group")];
  await setup.produce(topic, 0, [{ value: "a" }]);
  const reader = consumer();
  const [{ partitions }] = await admin.describeTopics([topic]);
  reader.assign(partitions);
  reader.seekToBeginning();
  const [record] = await take([reader], 1);

  const ends = await admin.listOffsets(partitions.map((each) => ({ ...each, timestamp: "latest" })));
  await admin.alterConsumerGroupOffsets(groupId, ends);
  const stored = await admin.listConsumerGroupOffsets(groupId, { partitions: [record] });
  expect(stored).toMatchObject([{ topic, partition: 0, offset: 1n }]);
  await admin.alterConsumerGroupOffsets(groupId, stored);
  const deleted = await admin.deleteRecords(stored.map((each) => ({ ...each, beforeOffset: each.offset })));
  expect(await admin.deleteConsumerGroupOffsets(groupId, deleted)).toEqual([{ topic, partition: 0 }]);

  const described = await admin.describeConfigs([{ type: "topic", name: topic }]);
  expect(await admin.describeConfigs(described)).toEqual(described);
});
