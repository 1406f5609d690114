import { describe, expect, test, vi } from "vitest";
import { HEARTBEAT_MS, MAX_POLL_MS, REQUEST_TIMEOUT_MS, SESSION_MS } from "../../simulation/timings.ts";
import { PROTOCOLS } from "../../simulation/world.ts";
import { lossesOf, Scene } from "./scene.ts";

describe.each(PROTOCOLS)("%s", (protocol) => {
  const heartbeat = protocol === "consumer" ? "ConsumerGroupHeartbeat" : "Heartbeat";

  /** A member that stalls, for less than the session, with more records in its buffer. */
  async function stalled() {
    const scene = new Scene(protocol, 1);
    const [member] = await scene.settled({ style: "iterate", config: { "enable.auto.commit": false } });
    member.nextWork = () => member.stall(2.5 * HEARTBEAT_MS);
    scene.write(3);
    await scene.until(() => member.process.isStalled);
    return { scene, member, processed: () => scene.checker.processedOf(scene.cluster.partitions[0]) };
  }

  test("after a stall, a heartbeat that fails is not taken for proof of membership", async () => {
    const { scene, member, processed } = await stalled();
    scene.group.expel(member.consumer.groupMetadata().memberId);
    scene.script(member, heartbeat, { cut: "request" });
    await scene.until(() => lossesOf(member).length > 0);

    expect(processed()).toBe(4);
  });

  test("an eviction that follows a stall is put down to it, with its length", async () => {
    const { scene, member } = await stalled();
    scene.group.expel(member.consumer.groupMetadata().memberId);
    await scene.until(() => lossesOf(member).length > 0);

    expect(member.warnings).toContainEqual(expect.stringMatching(/blocked.* for \d+ ms, and the coordinator ended/));
  });

  test("after a stall, a coordinator that is down holds the records up only for a while", async () => {
    const { scene, member, processed } = await stalled();
    scene.script(member, heartbeat, ...Array(100).fill({ error: "COORDINATOR_NOT_AVAILABLE" }));
    await scene.run(SESSION_MS);
    expect(processed()).toBe(4);

    await scene.until(() => processed() === 6, 2 * REQUEST_TIMEOUT_MS);
  });

  test("a retry whose time comes during a stall waits for the coordinator's word", async () => {
    const scene = new Scene(protocol, 1);
    const [member] = await scene.settled({ style: "run", config: { "retry.backoff.ms": 10 } });
    // Makes the next handler throw, and `onError` choose to retry.
    vi.spyOn(member, "hasWhim").mockReturnValueOnce(true);
    const decide = vi.spyOn(scene.random, "pick").mockReturnValueOnce("retry");
    scene.write();
    await scene.until(() => decide.mock.calls.length > 0);
    void member.stall(SESSION_MS + 1000);
    await scene.until(() => lossesOf(member).length > 0);

    expect(scene.checker.processedOf(scene.cluster.partitions[0])).toBe(3);
  });

  test("a caller that still has records of lost partitions gets the metadata that they were read under", async () => {
    const scene = new Scene(protocol);
    const [member] = await scene.settled({});
    const before = member.consumer.groupMetadata();
    member.nextWork = () => member.process.sleep(2 * MAX_POLL_MS);
    scene.write();
    await scene.run(MAX_POLL_MS + 100);
    expect(scene.group.members.length).toBe(0);
    expect(member.consumer.groupMetadata()).toEqual(before);

    await scene.settle();
    expect(member.consumer.groupMetadata().generationId).toBeGreaterThan(before.generationId);
  });

  test("past max.poll.interval.ms the member leaves, and joins again only when the caller is back", async () => {
    const scene = new Scene(protocol);
    const [member] = await scene.settled({});
    member.nextWork = () => member.process.sleep(2 * MAX_POLL_MS);
    scene.write();
    await scene.run(MAX_POLL_MS - 100);
    expect(scene.group.members.length).toBe(1);
    await scene.run(200);
    expect(scene.group.members.length).toBe(0);
    await scene.run(MAX_POLL_MS - 200);
    expect(scene.group.members.length).toBe(0);

    await scene.settle();
    expect(member.calls).toEqual(["assigned a-0,a-1", "lost a-0,a-1", "assigned a-0,a-1"]);
  });
});
