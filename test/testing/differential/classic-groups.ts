import { errorCodes } from "../../../src/protocol/error-codes.ts";
import { consumerProtocol } from "../../../src/protocol/index.ts";
import { adminSteps, validOffsets } from "./offsets.ts";
import type { Session } from "./session.ts";

const TIMEOUTS = { sessionTimeoutMs: 600_000, rebalanceTimeoutMs: 600_000 };

/** Members come, go and restart. In every phase of each rebalance, they and others send requests, in and out of turn. */
export async function classicGroups(s: Session) {
  const topics = [await s.createTopic("read", 2), await s.createTopic("other", 2)];
  const groupId = s.name("group");
  await s.coordinatorsReady([groupId]);
  const metadata = consumerProtocol.subscription.encode({ topics: [topics[0].name] });
  const joinOf = ({ memberId, groupInstanceId }) => ({
    ...TIMEOUTS,
    groupId,
    memberId,
    groupInstanceId,
    protocolType: "consumer",
    protocols: [
      { name: "range", metadata },
      { name: "sticky", metadata },
    ],
  });
  let members = [];
  let generationId = 0;
  let leader = "";
  let instances = 0;

  const claim = () => {
    const { memberId, groupInstanceId } = s.mostly(s.pick(members), undefined) ?? {
      memberId: "nobody",
      groupInstanceId: null,
    };
    const generation = s.mostly(generationId, generationId - 1, generationId + 1);
    const instance = s.mostly(groupInstanceId, null, "instance-0");
    return {
      groupId,
      memberId,
      groupInstanceId: instance,
      generationId: generation,
      generationIdOrMemberEpoch: generation,
    };
  };
  const badJoin = () => {
    const flaw = s.pick([
      { sessionTimeoutMs: 1 },
      { sessionTimeoutMs: 1_800_001 },
      { groupId: "" },
      { memberId: "nobody" },
      ...(members.length > 0 ? [{ protocolType: "connect" }, { protocols: [{ name: "other", metadata }] }] : []),
    ]);
    return s.ask("JoinGroup", { ...joinOf({ memberId: "", groupInstanceId: null }), ...flaw });
  };
  const probe = () =>
    s.wander(4, [
      [3, () => s.ask("Heartbeat", claim(), s.version("Heartbeat", 3))],
      [
        3,
        () =>
          s.ask("OffsetCommit", { ...claim(), topics: validOffsets(s, s.pick(topics)) }, s.version("OffsetCommit", 7)),
      ],
      [1, () => s.ask("SyncGroup", { ...claim(), generationId: generationId + 1 }, s.version("SyncGroup", 3))],
      [1, () => s.ask("LeaveGroup", { groupId, memberId: "nobody" }, s.between(0, 2))],
      [1, badJoin],
      ...adminSteps(s, groupId, topics),
    ]);
  const described = async () => (await s.quietly("DescribeGroups", { groups: [groupId] })).groups[0];

  /** Sends a request that may be parked. Its answer is recorded when the function that this gives is called. */
  const start = (member, api: string, body: object, version: number) => {
    const answer = member.wire.send(api, body, version);
    return async () => {
      s.record(api, version, body, await answer);
      return answer;
    };
  };
  const startJoin = (member) => start(member, "JoinGroup", joinOf(member), member.version);

  /** `first` has already sent its JoinGroup. */
  const rebalance = async (first?, firstJoin?) => {
    if (members.some((member) => member !== first)) {
      await s.until(async () => (await described()).groupState === "PreparingRebalance");
      // A static member does not know its id yet, so it is left out of the probes.
      const all = members;
      members = all.filter(({ memberId }) => memberId !== "");
      if (first?.memberId !== "") await probe();
      members = all;
    }
    const joins = members.map((member) => [member, member === first ? firstJoin : startJoin(member)]);
    // The first to be recorded is the one with a new id, so that ids are numbered alike.
    for (const [member, join] of joins.sort(([a], [b]) => Number(b === first) - Number(a === first)))
      ({ memberId: member.memberId, generationId, leader } = await join());
    await probe();
    const assignments = members.slice(s.between(0, 1)).map(({ memberId }, at) => ({
      memberId,
      assignment: consumerProtocol.assignment.encode({
        assignedPartitions: [{ topic: topics[0].name, partitions: [at] }],
      }),
    }));
    const syncs = members.map((member) => {
      const { memberId, groupInstanceId } = member;
      const body = {
        groupId,
        generationId,
        memberId,
        groupInstanceId,
        protocolType: "consumer",
        protocolName: "range",
      };
      return start(
        member,
        "SyncGroup",
        { ...body, assignments: memberId === leader ? assignments : [] },
        s.version("SyncGroup", 3),
      );
    });
    for (const sync of syncs) await sync();
  };

  const join = async () => {
    const groupInstanceId = s.chance(0.4) ? `instance-${instances++}` : null;
    const member = {
      wire: s.connect(),
      memberId: "",
      groupInstanceId,
      version: s.version("JoinGroup", groupInstanceId ? 5 : 0),
    };
    if (!groupInstanceId && member.version >= 4) {
      const { errorCode, memberId } = await startJoin(member)();
      if (errorCode === errorCodes.MEMBER_ID_REQUIRED) member.memberId = memberId;
    }
    members.push(member);
    await rebalance(member, startJoin(member));
  };
  const rejoin = async () => {
    const member = s.pick(members);
    if (member?.memberId === leader) await rebalance(member, startJoin(member));
    else if (member) await startJoin(member)();
  };
  const restart = async () => {
    const member = s.pick(members.filter(({ groupInstanceId }) => groupInstanceId));
    if (!member) return;
    const { memberId, groupInstanceId } = member;
    member.memberId = (await startJoin({ ...member, memberId: "" })()).memberId;
    if (leader === memberId) leader = member.memberId;
    await s.ask("Heartbeat", { groupId, generationId, memberId, groupInstanceId }, 4);
  };
  const leave = async () => {
    // Kafka chooses the next leader by the order of a hash table, so the leader leaves only if there is no choice.
    const member = s.pick(members.filter(({ memberId }) => memberId !== leader || members.length <= 2));
    if (!member) return;
    const { memberId, groupInstanceId } = member;
    const leaving = [
      { memberId: groupInstanceId && s.chance(0.5) ? "" : memberId, groupInstanceId },
      { memberId: "nobody" },
    ];
    await s.ask("LeaveGroup", { groupId, members: leaving }, s.version("LeaveGroup", 3));
    members = members.filter((each) => each !== member);
    await rebalance();
  };
  await s.wander(16, [
    [3, join],
    [2, rejoin],
    [2, restart],
    [3, leave],
    [3, probe],
  ]);
}
