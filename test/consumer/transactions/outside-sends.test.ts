import { expect, test } from "vitest";
import { pipeline } from "./pipeline.ts";

const REFUSED = { code: "ILLEGAL_STATE", message: expect.stringContaining("a second producer") };
const outcomeOf = (sent) => sent.catch((error) => error);

test("a send from outside the handlers is refused, whether or not a transaction is open", async () => {
  const { broker, consumer, run, send, drained } = pipeline(2, [2]);
  void run(({ value }) => send(value).then(() => broker.sleep(20)));
  await broker.until(() => broker.pending.length > 0, 2000);
  expect(await outcomeOf(send("route"))).toMatchObject(REFUSED);
  await drained();
  expect(await outcomeOf(send("idle"))).toMatchObject(REFUSED);
  expect([broker.output.out, consumer.metrics().commits.failed]).toEqual([["a0", "a1"], 0]);
});

test("a timer that a committed handler has left cannot send into a later transaction", async () => {
  const { broker, run, send, drained } = pipeline(2, [1]);
  let late;
  void run(async ({ value }) => {
    late ??= outcomeOf(broker.sleep(5000).then(() => send("timer")));
    await send(value);
    if (value === "a1") await late;
  });
  await drained();
  broker.append(0, ["a1"]);
  await drained();
  expect([await late, broker.output.out]).toMatchObject([REFUSED, ["a0", "a1"]]);
});

test("records and offsets from outside transaction(work) are refused, and it commits", async () => {
  const { broker, producer, send } = pipeline(2, [1]);
  const done = producer.transaction(() => send("work").then(() => broker.sleep(1000)));
  await broker.until(() => broker.pending.length > 0);
  const offsets = [{ topic: "orders", partition: 0, offset: 1n }];
  expect(await outcomeOf(send("route"))).toMatchObject(REFUSED);
  expect(await outcomeOf(producer.sendOffsetsToTransaction(offsets, { groupId: "g" }))).toMatchObject(REFUSED);
  await broker.clock.until(done);
  expect([broker.output.out, broker.committed.size]).toEqual([["work"], 0]);
});

test("a run that lacks the option transaction is told of it", async () => {
  const { broker, run, send } = pipeline(2, [1]);
  const error = await broker.clock.until(run(({ value }) => send(value), { transaction: undefined }));
  expect(error.message).toContain("pass { transaction: producer } to run");
});
