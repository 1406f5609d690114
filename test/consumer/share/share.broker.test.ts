import { expect, test } from "vitest";
import { numbered, sharedBroker, take, valuesOf } from "../../support/consumers.ts";
import { deferred } from "../../support/deferred.ts";
import { LONG_LOCKS, labelOf, newQueue, WAIT } from "./queues.ts";

const { admin, cluster } = sharedBroker();
const EXPLICIT = { "share.acknowledgement.mode": "explicit" };

async function queueOf(values: string[]) {
  const queue = await newQueue(cluster.bootstrapServers, admin, {}, LONG_LOCKS);
  await admin.produce(queue.topic, 0, values);
  return queue;
}

test("each kind of acknowledgement has its effect, and close releases the rest", async () => {
  const { topic, member } = await queueOf(["accept", "release", "reject", "renew"]);
  const first = member(EXPLICIT);
  for (const record of await take(first, 4)) first.acknowledge(record, record.value);
  expect(await first.commitSync()).toEqual([{ topic, partition: 0, error: null }]);
  expect([...(await first.poll(0))].map(labelOf)).toContain("renew#1");
  await first.close();

  const second = member();
  const again = await take(second, 2);
  expect(valuesOf(again).sort()).toEqual(["release", "renew"]);
  expect(again.map(labelOf)).toContain("renew#2");
});

test("two members share one partition, and each acquires only what it can start", async () => {
  const { member } = await queueOf(numbered(10));
  const [started, { promise: gate, resolve: open }] = [[], deferred()];
  const members = [member(), member()];
  for (const each of members) void each.run((record) => started.push(labelOf(record)) && gate, { concurrency: 3 });
  await expect.poll(() => started.toSorted(), WAIT).toEqual(numbered(6).map((value) => `${value}#1`));
  open();
  const accepted = () => members.reduce((sum, each) => sum + each.metrics().acknowledgements.accepted, 0);
  await expect.poll(accepted, WAIT).toBe(10);
  expect(started.toSorted()).toEqual(numbered(10).map((value) => `${value}#1`));
  expect(members[0].status()).toMatchObject({ state: "running", healthy: true });
});

test("a loop accepts the records whose body has finished, and no other", async () => {
  const { member } = await queueOf(["a", "b", "c"]);
  const first = member();
  for await (const { value } of first) if (value === "b") break;
  await first.close();
  expect(valuesOf(await take(member(), 2)).sort()).toEqual(["b", "c"]);
});
