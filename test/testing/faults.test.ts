import { expect, test } from "vitest";
import { HANDLERS } from "../../src/testing/apis/index.ts";
import { batch } from "../support/batches.ts";
import { take, valuesOf } from "../support/consumers.ts";
import { scene, timedScene } from "./support.ts";

const order = { topic: "orders", value: "a" };

test("an error is given so many times, and the request has no effect", async () => {
  const { kafka, producer, values } = scene();
  const fault = kafka.fail({ api: "Produce", error: "NOT_LEADER_OR_FOLLOWER", times: 2 });
  await producer().send(order);
  expect([fault.hits, values()]).toEqual([2, ["a"]]);
});

test.each([
  ["before", true, ["a"]],
  ["after", true, ["a"]],
  ["before", false, ["a"]],
  ["after", false, ["a", "a"]],
])("a disconnect %s a write, with idempotence %s, leaves %j", async (disconnect, isIdempotent, expected) => {
  const { kafka, producer, values } = scene();
  const fault = kafka.fail({ api: "Produce", disconnect });
  await producer({ "enable.idempotence": isIdempotent }).send(order);
  expect([fault.hits, values()]).toEqual([1, expected]);
});

test("a delay holds back the response, and not the work", async () => {
  const { kafka, clock, wire, values } = timedScene();
  kafka.fail({ api: "Produce", delayMs: 700 });
  const topicData = [{ name: "orders", partitionData: [{ records: batch([{ value: "a", timestamp: 1 }]) }] }];
  const response = wire().send("Produce", { acks: 1, topicData }, 12);
  await clock.advance(0);
  expect(values()).toEqual(["a"]);
  await clock.until(response);
  expect(clock.now()).toBe(700);
});

test("a fault can be limited to a topic, a client, a broker or a group, and cleared", async () => {
  const { kafka, producer, consumer } = scene({ brokers: 2, topics: { orders: 1, other: 1 } });
  const forever = { error: "TOPIC_AUTHORIZATION_FAILED", times: Infinity };
  const unmet = [
    kafka.fail({ ...forever, api: "Produce", clientId: "somebody" }),
    kafka.fail({ ...forever, api: "Produce", topic: "orders", broker: 2 }),
    kafka.fail({ ...forever, api: "OffsetCommit", groupId: "shipping" }),
  ];
  const fault = kafka.fail({ ...forever, api: "Produce", topic: "other" });
  kafka.moveLeader({ topic: "other", partition: 0 }, 1);
  const writer = producer();
  const outcomes = await Promise.allSettled([writer.send(order), writer.send({ ...order, topic: "other" })]);
  expect(outcomes).toMatchObject([{ status: "fulfilled" }, { reason: { code: forever.error } }]);
  fault.clear();
  await writer.send({ ...order, topic: "other" });

  const reader = consumer({ "enable.auto.commit": false });
  await take(reader, 1);
  kafka.fail({ api: "OffsetCommit", groupId: "billing", error: "GROUP_AUTHORIZATION_FAILED" });
  await expect(reader.commitSync()).rejects.toMatchObject({ code: "GROUP_AUTHORIZATION_FAILED" });
  expect([kafka.committed("billing"), unmet.map(({ hits }) => hits)]).toEqual([[], [0, 0, 0]]);
});

test.each([
  ["Fetch", "FETCH_SESSION_ID_NOT_FOUND"],
  ["Fetch", "NOT_LEADER_OR_FOLLOWER"],
  ["OffsetFetch", "UNSTABLE_OFFSET_COMMIT"],
  ["OffsetFetch", "COORDINATOR_LOAD_IN_PROGRESS"],
  ["SyncGroup", "REBALANCE_IN_PROGRESS"],
])("a consumer gets over %s with %s", async (api, error) => {
  const { kafka, consumer } = scene();
  kafka.write("orders", [{ value: "a" }]);
  const fault = kafka.fail({ api, error });
  expect([valuesOf(await take(consumer(), 1)), fault.hits]).toEqual([["a"], 1]);
});

const IN_SHARE_SESSION = { groupId: "jobs", memberId: "a", maxRecords: 1 };

/** A request with one item in each of its lists. */
function filled({ type }, version: number) {
  if (type.name === "array") return [filled(type.element, version)];
  if (type.name !== "struct") return undefined;
  const fields = Object.entries(type.fields).filter(([, field]) => field.isIn(version));
  return Object.fromEntries(fields.map(([name, field]) => [name, filled(field, version)]));
}

test.each([...HANDLERS.values()].map(({ api }) => [api.name, api]))(
  "every version of %s answers, and can be made to fail",
  async (name, api) => {
    const { kafka, ask, warnings } = timedScene();
    for (let version = api.minVersion; version <= api.maxVersion; version++) {
      const body = { ...filled(api.request.body, version), acks: 1, ...(/^Share[FA]/.test(name) && IN_SHARE_SESSION) };
      if (name === "ShareFetch") body.topics[0].partitions[0].acknowledgementBatches = [];
      expect(await ask(name, body, version)).not.toBe("disconnected");
      if (name === "ShareAcknowledge") {
        await ask("ShareFetch", IN_SHARE_SESSION);
        body.shareSessionEpoch = 1;
      }
      kafka.fail({ api: name, error: "THROTTLING_QUOTA_EXCEEDED" });
      const response = await ask(name, body, version);
      expect(
        JSON.stringify(response, (_, value) => (typeof value === "bigint" ? 0 : value)),
        `v${version}`,
      ).toMatch(/rrorCode":89/);
    }
    expect(warnings).toEqual([]);
  },
);

test.each([
  [{ api: "produce", error: "NOT_COORDINATOR" }, /Did you mean "Produce"/],
  [{ api: "Produce", error: "NOT_CORDINATOR" }, /Did you mean "NOT_COORDINATOR"/],
  [{ api: "Produce" }, /needs "error"/],
  [{ api: "Produce", delay: 5 }, /no field "delay"/],
  [{ api: "Produce", disconnect: true }, /"before" or "after"/],
  [{ api: "Produce", disconnect: "after", error: "NOT_COORDINATOR" }, /both/],
  [{ api: "Produce", delayMs: 5, times: 0 }, /1 or more/],
  [{ api: "Produce", delayMs: 5, broker: 2 }, /from 1 to 1/],
  [{ api: "Produce", delayMs: 5, groupId: "billing" }, /limited to a group/],
  [{ api: "Heartbeat", delayMs: 5, topic: "orders" }, /limited to a topic/],
])("the fault %j is refused", (fault, message) => {
  expect(() => scene().kafka.fail(fault)).toThrow(message);
});
