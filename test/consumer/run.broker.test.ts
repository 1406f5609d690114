import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker, take, valuesOf } from "../support/consumers.ts";

const { admin, consumer } = sharedBroker();
const WAIT = { timeout: 30_000 };

describe.each([
  ["eager", { "partition.assignment.strategy": "range" }],
  ["cooperative", { "partition.assignment.strategy": "cooperative-sticky" }],
  ["KIP-848", { "group.protocol": "consumer" }],
])("run in a group: %s", (_, mode) => {
  function member(groupId, topic, config = {}, listener = {}) {
    const reader = consumer({ "group.id": groupId, ...mode, ...config });
    reader.subscribe([topic], listener);
    return reader;
  }

  test("a revocation waits for the running handlers, then commits, so nothing is handled twice", async () => {
    const [topic, groupId] = [await admin.createTopic({ partitions: 2 }), uniqueName("group")];
    for (const partition of [0, 1]) await admin.produce(topic, partition, numbered(3, `${partition}-`));
    const [handled, events] = [[], []];
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const first = member(groupId, topic, {}, { onPartitionsRevoked: () => events.push("revoked") });
    const run = first.run(async ({ value, offset }) => {
      if (offset === 1n) await released;
      handled.push(value);
    });
    await expect.poll(() => handled, WAIT).toHaveLength(2);

    const second = member(groupId, topic);
    const other = second.runBatches((records) => void handled.push(...valuesOf(records)));
    const beats = () =>
      Object.entries(first.metrics().requests).find(([api]) => api.endsWith("Heartbeat"))?.[1].count ?? 0;
    const before = beats();
    await expect.poll(beats, WAIT).toBeGreaterThan(before + 4);
    expect([events, second.assignment()]).toEqual([[], []]);

    release();
    await expect.poll(() => [second.assignment().length, handled.length], WAIT).toEqual([1, 6]);
    await Promise.all([first.close(), second.close(), run, other]);
    expect(handled.sort()).toEqual([...numbered(3, "0-"), ...numbered(3, "1-")]);
  });

  test("a handler that outlasts max.poll.interval.ms is aborted, and its record goes to another member", async () => {
    const [topic, groupId] = [await admin.createTopic(), uniqueName("group")];
    await admin.produce(topic, 0, ["stuck"]);
    const stop = new AbortController();
    const stuck = member(groupId, topic, { "max.poll.interval.ms": 1000 });
    await stuck.run(
      (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", () => resolve(stop.abort()))),
      { signal: stop.signal },
    );
    await stuck.close();
    expect(stuck.warnings).toEqual([expect.stringContaining("max.poll.interval.ms")]);
    expect(valuesOf(await take(member(groupId, topic), 1))).toEqual(["stuck"]);
  });
});
