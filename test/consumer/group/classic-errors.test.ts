import { describe, expect, test } from "vitest";
import { SESSION_MS } from "../../simulation/timings.ts";
import { codesOf, lossesOf, Scene } from "./scene.ts";

const GOES_ON = { looksUp: false, loses: false, keepsId: true, rejects: [] };
const LOOKS_UP = { ...GOES_ON, looksUp: true };
const NEW_GENERATION = { ...GOES_ON, loses: true };
const NEW_ID = { ...GOES_ON, loses: true, keepsId: false };
const rejects = (...codes: string[]) =>
  Object.fromEntries(codes.map((code) => [code, { ...GOES_ON, rejects: [code] }]));

const SHARED = {
  COORDINATOR_LOAD_IN_PROGRESS: GOES_ON,
  REBALANCE_IN_PROGRESS: GOES_ON,
  NOT_COORDINATOR: LOOKS_UP,
  COORDINATOR_NOT_AVAILABLE: LOOKS_UP,
  UNKNOWN_MEMBER_ID: NEW_ID,
  ...rejects("GROUP_AUTHORIZATION_FAILED"),
};

const TABLE = {
  JoinGroup: {
    ...SHARED,
    ...rejects("INCONSISTENT_GROUP_PROTOCOL", "INVALID_GROUP_ID", "INVALID_SESSION_TIMEOUT"),
    ...rejects("GROUP_MAX_SIZE_REACHED", "UNKNOWN_SERVER_ERROR"),
  },
  SyncGroup: { ...SHARED, ILLEGAL_GENERATION: NEW_GENERATION, ...rejects("UNKNOWN_SERVER_ERROR") },
  Heartbeat: { ...SHARED, ILLEGAL_GENERATION: NEW_GENERATION, UNKNOWN_SERVER_ERROR: GOES_ON },
};

/** One cooperative member meets the error once. */
async function meet(api: string, error: string, options = {}) {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled(options);
  const { memberId } = member.consumer.groupMetadata();
  scene.script(member, api, { error });
  if (api !== "Heartbeat") member.consumer.enforceRebalance();
  await scene.next(member, api);
  // The coordinator makes the answer true.
  if (error === "UNKNOWN_MEMBER_ID" || error === "FENCED_INSTANCE_ID") scene.group.expel(memberId);
  if (error === "ILLEGAL_GENERATION") {
    const { membership } = scene.group;
    membership.rebalance();
    await membership.join({ ...membership.members[0].join, memberId });
  }
  return { scene, member, memberId };
}

describe.each(Object.keys(TABLE))("%s", (api) => {
  test.each(Object.entries(TABLE[api]))("answered with %s", async (error, expected) => {
    const { scene, member, memberId } = await meet(api, error);
    member.expectedErrors = expected.rejects;
    await scene.run(2 * SESSION_MS);
    scene.write();
    await scene.settle(1000);

    expect({
      looksUp: scene.requestsOf(member, "FindCoordinator").length > 1,
      loses: lossesOf(member).length > 0,
      keepsId: member.consumer.groupMetadata().memberId === memberId,
      rejects: codesOf(member),
    }).toEqual(expected);
  });

  test("answered with FENCED_INSTANCE_ID: the read fails, the partitions are lost, and there is no other join", async () => {
    const { scene, member } = await meet(api, "FENCED_INSTANCE_ID", { instanceId: "one" });
    member.expectedErrors = ["FENCED_INSTANCE_ID"];
    const joins = scene.requestsOf(member, "JoinGroup").length;
    await scene.run(2 * SESSION_MS);

    expect(new Set(codesOf(member))).toEqual(new Set(["FENCED_INSTANCE_ID"]));
    expect(member.errors.length).toBeGreaterThan(1);
    expect(member.errors[0].message).toContain("group.instance.id");
    expect(lossesOf(member)).toEqual(["lost a-0,a-1"]);
    expect(scene.requestsOf(member, "JoinGroup")).toHaveLength(joins);
  });
});

test("MEMBER_ID_REQUIRED is followed at once by a join with that id", async () => {
  const scene = new Scene("eager");
  const member = scene.add();
  await scene.settle(50);
  const [first, second] = scene.requestsOf(member, "JoinGroup");
  expect([first.body.memberId, second.body.memberId]).toEqual(["", first.response.memberId]);
});

test("a join that keeps meeting REBALANCE_IN_PROGRESS goes again at once, and then backs off", async () => {
  const { scene, member } = await meet("SyncGroup", "REBALANCE_IN_PROGRESS");
  scene.script(member, "SyncGroup", ...Array(100).fill({ error: "REBALANCE_IN_PROGRESS" }));
  const before = scene.requestsOf(member, "SyncGroup").length;
  await scene.run(20);
  expect(scene.requestsOf(member, "SyncGroup")).toHaveLength(before + 1);
  await scene.run(3000);
  expect(scene.requestsOf(member, "SyncGroup").length).toBeLessThan(before + 10);
});
