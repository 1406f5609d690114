import { describe, expect, test } from "vitest";
import { MAX_POLL_MS, SESSION_MS } from "../../simulation/timings.ts";
import { PROTOCOLS } from "../../simulation/world.ts";
import { codesOf, lossesOf, Scene } from "./scene.ts";

test.each(PROTOCOLS)(
  "%s: a static member that restarts gets its partitions back with no rebalance",
  async (protocol) => {
    const scene = new Scene(protocol);
    const [first, other] = await scene.settled({ instanceId: "one" }, { instanceId: "two" });
    const { held } = first;
    const { generation } = scene.group;
    void first.close();
    await scene.until(() => first.isClosed);
    const calls = [...other.calls];

    const [second] = await scene.settled({ instanceId: "one" });
    expect(second.held).toEqual(held);
    expect(scene.group.generation).toBe(generation);
    expect(other.calls).toEqual(calls);
  },
);

describe("classic", () => {
  test("a second consumer with the same instance id fences the first, and is left in peace", async () => {
    const scene = new Scene("eager");
    const [first] = await scene.settled({ instanceId: "one" });
    const second = scene.add({ instanceId: "one" });
    await scene.run(2 * SESSION_MS);

    expect(codesOf(first)).toEqual(["FENCED_INSTANCE_ID"]);
    expect(lossesOf(first)).toEqual(["lost a-0,a-1"]);
    expect(second.calls).toEqual(["assigned a-0,a-1"]);
  });

  test("a member that wakes from a stall does not fence the one that has replaced it", async () => {
    const scene = new Scene("eager");
    const [first] = await scene.settled({ instanceId: "one" });
    void first.stall(SESSION_MS + 1000);
    const second = scene.add({ instanceId: "one" });
    await scene.run(3 * SESSION_MS);

    expect(codesOf(first)).toEqual(["FENCED_INSTANCE_ID"]);
    expect(second.calls).toEqual(["assigned a-0,a-1"]);
  });

  test("a member that closes between the rounds of a cooperative rebalance leaves no partition unread", async () => {
    const scene = new Scene("cooperative");
    const [first] = await scene.settled({ instanceId: "one" });
    scene.add({ instanceId: "two" });
    scene.script(first, "SyncGroup", { replyDelayMs: 100 });
    await scene.next(first, "SyncGroup");
    void first.close();
    await scene.until(() => first.isClosed);

    await scene.settled({ instanceId: "one" });
  });

  test("a member that a rebalance went on without does not commit over its partitions' new owner", async () => {
    const scene = new Scene("cooperative");
    const config = { "session.timeout.ms": 4 * MAX_POLL_MS };
    const [late] = await scene.settled({ instanceId: "one", config });
    scene.script(late, "JoinGroup", { requestDelayMs: MAX_POLL_MS + 2000 });
    scene.script(late, "OffsetCommit", ...Array(4).fill({ error: "COORDINATOR_LOAD_IN_PROGRESS" }));
    const other = scene.add({ commits: "sync" });
    await scene.until(() => other.held.length > 0);
    late.consumer.pause(late.consumer.assignment());
    scene.write();
    await scene.until(() => lossesOf(late).length > 0);
    await scene.settle();

    expect(lossesOf(late)).toEqual(["lost a-0,a-1"]);
  });
});

describe("KIP-848", () => {
  test("a second consumer with the same instance id is turned away, and the first is left in peace", async () => {
    const scene = new Scene("consumer");
    const [first] = await scene.settled({ instanceId: "one" });
    const second = scene.add({ instanceId: "one" });
    await scene.run(2 * SESSION_MS);

    expect(new Set(codesOf(second))).toEqual(new Set(["UNRELEASED_INSTANCE_ID"]));
    expect(first.calls).toEqual(["assigned a-0,a-1"]);
  });

  test("FENCED_INSTANCE_ID fails the read, and there is no other join", async () => {
    const scene = new Scene("consumer");
    const [first] = await scene.settled({ instanceId: "one", commits: "sync" });
    first.expectedErrors = ["FENCED_INSTANCE_ID"];
    void first.stall(SESSION_MS + 1500);
    await scene.until(() => scene.group.members.length === 0);
    scene.add({ instanceId: "one" });
    await scene.run(2 * SESSION_MS);

    expect(new Set(codesOf(first))).toEqual(new Set(["FENCED_INSTANCE_ID"]));
    expect(lossesOf(first)).toEqual(["lost a-0,a-1"]);
    expect(scene.requestsOf(first, "ConsumerGroupHeartbeat").filter(({ body }) => body.memberEpoch === 0)).toHaveLength(
      1,
    );
  });

  test("a member whose join was taken, and the reply lost, is not turned away by its own entry", async () => {
    const scene = new Scene("consumer");
    const member = scene.add({ instanceId: "one" });
    scene.script(member, "ConsumerGroupHeartbeat", { cut: "reply" });
    await scene.settle(1000);
    expect(codesOf(member)).toEqual([]);
  });
});
