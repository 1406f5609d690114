import { expect, test } from "vitest";
import { range } from "../../../src/consumer/assignors/range.ts";
import { errorCodes } from "../../../src/protocol/error-codes.ts";
import { SESSION_MS } from "../../simulation/timings.ts";
import { codesOf, lossesOf, Scene } from "./scene.ts";

const commitsRefused = (scene, member, error: string) =>
  scene
    .requestsOf(member, "OffsetCommit")
    .filter(({ response }) => response.topics[0].partitions[0].errorCode === errorCodes[error]);

test("commits after every record, while a fourth member comes and goes, cause no rebalance of their own", async () => {
  const scene = new Scene("cooperative", 8);
  const members = await scene.settled(...["poll", "iterate", "run"].map((style) => ({ style, commits: "records" })));
  scene.isCalm = true;
  const { generation } = scene.group;
  for (let at = 0; at < 2 * SESSION_MS; at += 100) scene.clock.after(at, () => scene.write());
  // Each is slow to hear of a new generation, so it commits with the old one for a while.
  for (const member of members) scene.script(member, "JoinGroup", ...Array(3).fill({ replyDelayMs: 300 }));

  const fourth = scene.add();
  await scene.until(() => fourth.held.length === 2);
  void fourth.close();
  await scene.run(2 * SESSION_MS);
  await scene.settle();

  // Two rounds for the one that joins, and one when it leaves.
  expect(scene.group.generation).toBe(generation + 3);
  for (const member of members) {
    expect(commitsRefused(scene, member, "ILLEGAL_GENERATION")).not.toEqual([]);
    expect([...lossesOf(member), ...codesOf(member)]).toEqual([]);
  }
  expect(scene.cluster.partitions.filter(({ committed, end }) => committed < end)).toEqual([]);
});

test("a refusal that arrives after the rebalance has ended is about the past", async () => {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled({ style: "run", commits: "records" });
  scene.script(member, "JoinGroup", { replyDelayMs: 100 });
  scene.script(member, "OffsetCommit", { requestDelayMs: 50, replyDelayMs: 1000 });
  member.consumer.enforceRebalance();
  await scene.next(member, "JoinGroup");
  const { generation } = scene.group;
  scene.write();
  await scene.run(SESSION_MS);

  expect(commitsRefused(scene, member, "ILLEGAL_GENERATION")).toHaveLength(1);
  expect(scene.group.generation).toBe(generation);
  expect(scene.cluster.partitions.map(({ committed }) => committed)).toEqual([4, 4]);
});

test("a lost JoinGroup reply costs no partitions, though the old generation is refused meanwhile", async () => {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled({ style: "run", commits: "records", config: { "retry.backoff.ms": 1000 } });
  scene.script(member, "JoinGroup", { cut: "reply" });
  member.consumer.enforceRebalance();
  await scene.next(member, "JoinGroup");
  scene.write();
  await scene.until(() => scene.cluster.partitions.every(({ committed }) => committed === 4));

  expect(commitsRefused(scene, member, "ILLEGAL_GENERATION")).not.toEqual([]);
  expect([...lossesOf(member), ...codesOf(member)]).toEqual([]);
});

test("a failed join is tried again while the caller is in a commit that needs it", async () => {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled({ commits: "sync" });
  scene.script(member, "SyncGroup", { requestDelayMs: 200, cut: "request" });
  member.consumer.enforceRebalance();
  await scene.next(member, "JoinGroup");
  scene.write();

  await scene.until(() => scene.cluster.partitions.every(({ committed }) => committed === 4), 2000);
  expect(codesOf(member)).toEqual([]);
});

test("a close in the middle of a join still commits", async () => {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled({});
  scene.script(member, "JoinGroup", { replyDelayMs: 100 });
  member.consumer.enforceRebalance();
  await scene.next(member, "JoinGroup");
  void member.close();
  await scene.until(() => member.isClosed, 1000);

  expect(scene.cluster.partitions.map(({ committed }) => committed)).toEqual([3, 3]);
  expect(member.calls.at(-1)).toBe("revoked a-0,a-1");
  expect(scene.group.members.length).toBe(0);
});

test("a stall during a join is noticed, and the partitions are lost before more is delivered", async () => {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled({ style: "iterate" });
  scene.script(member, "JoinGroup", { replyDelayMs: 100 });
  member.consumer.enforceRebalance();
  await scene.next(member, "JoinGroup");
  member.nextWork = () => member.stall(SESSION_MS + 1000);
  scene.write(3);
  await scene.until(() => lossesOf(member).length > 0);

  expect(member.warnings.join()).toMatch(/blocked.* for 5\d\d\d ms/);
  await scene.settle();
});

test("an assignor that claims to be cooperative may not move a partition in one round", async () => {
  const scene = new Scene("cooperative");
  const config = { "partition.assignment.strategy": { ...range, name: "hasty", cooperative: true } };
  const [leader] = await scene.settled({ config });
  leader.expectedErrors = ["INVALID_ASSIGNMENT"];
  const other = scene.add({ config });
  await scene.until(() => leader.errors.length > 0);

  expect(leader.errors[0].message).toMatch(/"hasty" is cooperative, yet gave a-1 to .* while another member holds it/);
  expect(other.held).toEqual([]);
});

test("word that the member is unknown is believed at once, even while a join is in flight", async () => {
  const scene = new Scene("cooperative");
  const [member] = await scene.settled({ style: "run", commits: "records" });
  scene.script(member, "JoinGroup", { requestDelayMs: 2000 });
  member.consumer.enforceRebalance();
  await scene.run(10);
  scene.group.expel(member.consumer.groupMetadata().memberId);
  scene.write();

  await scene.until(() => lossesOf(member).length > 0, 100);
  await scene.settle();
});
