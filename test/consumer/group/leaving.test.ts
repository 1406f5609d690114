import { describe, expect, test } from "vitest";
import { MAX_POLL_MS } from "../../simulation/timings.ts";
import { PROTOCOLS } from "../../simulation/world.ts";
import { Scene } from "./scene.ts";

describe.each(PROTOCOLS)("%s", (protocol) => {
  test("a handler that outlives its subscription, and max.poll.interval.ms, starts no storm of joins", async () => {
    const scene = new Scene(protocol);
    const [member] = await scene.settled({ style: "run" });
    member.nextWork = () => member.process.sleep(MAX_POLL_MS + 2000);
    scene.write();
    await scene.run(100);
    void member.unsubscribe();
    await scene.run(MAX_POLL_MS + 2000);
    await scene.settle();

    expect(scene.group.generation).toBeLessThan(6);
  });

  test("a close that overtakes an unsubscribe leaves no timer", async () => {
    const scene = new Scene(protocol);
    const [member] = await scene.settled({ commits: "sync" });
    member.options.workMs = 5000;
    void member.unsubscribe(0);
    await scene.until(() => member.calls.at(-1).startsWith("revoked"));
    void member.close(0);
    await scene.until(() => member.isClosed, 1);

    expect(member.process.timers.pending).toBe(0);
  });

  test("the retry of a commit does not undo a later one whose reply was lost", async () => {
    const scene = new Scene(protocol, 1);
    const [member] = await scene.settled({ commits: "records", config: { "retry.backoff.ms": 1000 } });
    const at = (offset: number) => [{ topic: "a", partition: 0, offset }];
    await scene.until(() => scene.cluster.partitions[0].committed === 3);
    scene.script(member, "OffsetCommit", { error: "COORDINATOR_LOAD_IN_PROGRESS" }, { cut: "reply" });
    let isDone = false;
    void member.consumer.commitSync(at(1)).then(() => (isDone = true));
    void member.consumer.commitAsync(at(3));
    await scene.until(() => isDone);

    expect(scene.cluster.partitions[0].committed).toBe(3);
  });
});
