import { describe, expect, test } from "vitest";
import { OrdersCluster, valuesFrom } from "../../support/orders-cluster.ts";

const CONFIG = { "heartbeat.interval.ms": 1000 };

describe.each(["close", "unsubscribe"])("%s during the first join", (leave) => {
  // A request takes 2 ms, so these cover each step from before the first JoinGroup until it waits for the group.
  const cases = ["dynamic", "static"].flatMap((kind) => [0, 5, 7, 8, 9, 10, 11, 50].map((ms) => [kind, ms]));

  test.each(cases)("of a %s member, after %i ms, does not stall the group", async (kind, ms) => {
    const broker = new OrdersCluster([], []);
    const stayer = broker.member(CONFIG);
    const values = valuesFrom(stayer);
    await broker.clock.advance(100);
    const leaver = broker.member({ ...CONFIG, "group.instance.id": kind === "static" ? "leaver" : null });
    void leaver.poll(100);
    await broker.clock.advance(ms);
    await broker.clock.until(leaver[leave](), 1500);
    await broker.clock.advance(2500);
    for (const partition of [0, 1]) broker.append(partition, ["v"]);
    await broker.clock.advance(1000);
    expect([values, broker.group.members.length]).toEqual([["v", "v"], 1]);

    // An id that was handed out and never used would hold up the next rebalance.
    const { generation } = broker.group;
    stayer.enforceRebalance();
    await broker.until(() => broker.group.generation > generation, 100);
  });

  test("sends no JoinGroup if none was sent yet", async () => {
    const broker = new OrdersCluster([]);
    const { FindCoordinator } = broker.handlers;
    broker.handlers.FindCoordinator = (request) => broker.sleep(1000).then(() => FindCoordinator(request));
    const consumer = broker.member();
    await consumer.next(100);
    await broker.clock.until(consumer[leave](), 600);
    await broker.clock.advance(5000);

    expect([...broker.requestsOf("JoinGroup"), ...broker.requestsOf("LeaveGroup")]).toEqual([]);
  });
});
