import { errorName } from "../../../src/protocol/error-codes.ts";
import { consumerProtocol } from "../../../src/protocol/index.ts";
import { assignAtOnce, count } from "./consumer-groups.ts";
import type { Session } from "./session.ts";

/** A classic member and a KIP-848 member come and go, so their group changes its protocol back and forth. */
export async function mixedGroups(s: Session) {
  const topic = await s.createTopic("read", 4);
  const groupId = s.name("group");
  await s.coordinatorsReady([groupId]);
  await assignAtOnce(s, groupId);
  const classic = {
    memberId: "",
    generationId: -1,
    groupInstanceId: s.pick([null, "instance"]),
    isLeader: false,
    owned: [],
  };
  const modern = { memberId: "modern", memberEpoch: 0, topicPartitions: [] };
  const isCooperative = s.chance(0.5);

  /** Requests and responses that name partitions are left out, since the assignors may choose different ones. */
  const ask = async (api: string, body: object, version: number, summary = (_response) => ({})) => {
    const response = await s.quietly(api, { groupId, ...body }, version);
    s.record(api, version, {}, { errorCode: response.errorCode ?? 0, ...summary(response) });
    return { ...response, error: errorName(response.errorCode ?? 0) };
  };
  const claim = () => ({ ...classic, generationId: s.mostly(classic.generationId, classic.generationId + 1) });
  const partitionsIn = ({ assignment }) =>
    assignment.length > 0 ? consumerProtocol.assignment.decode(assignment).assignedPartitions : [];

  const join = async () => {
    const metadata = consumerProtocol.subscription.encode({
      topics: [topic.name],
      ownedPartitions: isCooperative ? classic.owned : [],
    });
    const body = {
      ...classic,
      sessionTimeoutMs: 600_000,
      rebalanceTimeoutMs: 600_000,
      protocolType: "consumer",
      protocols: [{ name: "range", metadata }],
    };
    const { error, memberId, generationId, leader } = await ask("JoinGroup", body, 9, (response) => ({
      ...response,
      members: response.members.length,
    }));
    classic.memberId = memberId;
    if (error === "MEMBER_ID_REQUIRED") await join();
    if (error === "NONE") Object.assign(classic, { generationId, isLeader: leader === memberId });
  };
  const sync = async () => {
    const assignment = consumerProtocol.assignment.encode({
      assignedPartitions: [{ topic: topic.name, partitions: [0, 1, 2, 3] }],
    });
    const assignments = classic.isLeader ? [{ memberId: classic.memberId, assignment }] : [];
    const summary = (response) => ({ ...response, assignment: count({ topicPartitions: partitionsIn(response) }) });
    const response = await ask(
      "SyncGroup",
      { ...claim(), protocolType: "consumer", protocolName: "range", assignments },
      5,
      summary,
    );
    if (response.error === "NONE") classic.owned = partitionsIn(response);
  };
  const joinAndSync = async () => {
    await join();
    await sync();
  };
  const leave = async () => {
    await ask(
      "LeaveGroup",
      { members: [{ ...classic, memberId: classic.memberId || "nobody" }] },
      5,
      ({ members }) => ({ members }),
    );
    Object.assign(classic, { memberId: "", generationId: -1, owned: [] });
  };
  const commit = () => {
    const topics = [{ ...topic, partitions: [{}] }];
    const body = {
      ...classic,
      memberId: classic.memberId || "nobody",
      generationIdOrMemberEpoch: Math.max(0, claim().generationId),
      topics,
    };
    return ask("OffsetCommit", body, s.version("OffsetCommit", 7), ({ topics }) => ({ topics }));
  };
  const beat = async (isLeaving: boolean) => {
    const joining = modern.memberEpoch === 0 && { rebalanceTimeoutMs: 600_000, subscribedTopicNames: [topic.name] };
    const body = isLeaving ? { ...modern, memberEpoch: -1 } : { ...modern, ...joining };
    const { error, memberEpoch, assignment } = await ask("ConsumerGroupHeartbeat", body, 1, (response) => ({
      ...response,
      assignment: count(response.assignment),
    }));
    if (isLeaving) Object.assign(modern, { memberEpoch: 0, topicPartitions: [] });
    else if (error === "NONE") Object.assign(modern, { memberEpoch, ...assignment });
  };
  const list = () => s.ask("ListGroups", {}, 5, ({ groups }) => groups.filter((group) => group.groupId === groupId));

  await s.wander(80, [
    [5, joinAndSync],
    [1, sync],
    [5, () => ask("Heartbeat", claim(), 4)],
    [2, commit],
    [1, leave],
    [6, () => beat(false)],
    [2, () => beat(true)],
    [3, list],
  ]);
}
