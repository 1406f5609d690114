import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DecodedRecords } from "../../../src/consumer/fetch/decoded-records.ts";
import { ManualClock } from "../../support/manual-clock.ts";
import { SEEDED } from "../../support/properties.ts";

/** How a deserializer treats a key or a value. */
const plan = fc.record({ isAsync: fc.boolean(), failures: fc.constantFrom(0, 0, 0, 0, 1, 2) });
const plans = fc.array(fc.record({ key: plan, value: plan }), { minLength: 1, maxLength: 10 });
const STEPS = ["deserialize", "answer", "answer", "take", "rewind", "releasePrefix", "retry", "skip", "wait"];
const steps = fc.array(fc.tuple(fc.constantFrom(...STEPS), fc.nat(20)), { maxLength: 40, size: "max" });

test("records come out in order, each deserialized or skipped, however the deserializers answer", async () => {
  const property = fc.asyncProperty(plans, steps, async (plans, steps) => {
    const clock = new ManualClock();
    const answers = [];
    const tries = new Map();
    const deserializer = (part) => (bytes) => {
      expect(bytes).toBeInstanceOf(Uint8Array);
      const name = `${part} ${bytes[0]}`;
      const { isAsync, failures } = plans[bytes[0]][part];
      tries.set(name, (tries.get(name) ?? 0) + 1);
      const convert = () => (tries.get(name) > failures ? name : expect.fail(name));
      return isAsync ? new Promise((resolve) => answers.push(resolve)).then(convert) : convert();
    };
    const records = plans.map((_, at) => {
      const bytes = Uint8Array.of(at);
      return { topic: "t", partition: 0, offset: BigInt(at), leaderEpoch: 0, key: bytes, value: bytes, headers: [] };
    });
    const end = { offset: 99n, leaderEpoch: 0 };
    let isNotified = false;
    const deserializers = { key: deserializer("key"), value: deserializer("value"), clock };
    const decoded = new DecodedRecords(records, end, deserializers, () => (isNotified = true));
    let next = 0;
    let lastTaken;

    const actions = {
      deserialize: () => decoded.deserialize(),
      async answer(number) {
        const wasWaiting = decoded.awaited !== undefined;
        isNotified = false;
        answers.splice(number % answers.length, 1)[0]?.();
        await setImmediate();
        if (wasWaiting && !decoded.awaited) expect(isNotified).toBe(true);
      },
      take(number) {
        for (const record of decoded.take(Math.min(1 + number, decoded.readyCount))) {
          expect([record.key, record.value]).toEqual([`key ${next}`, `value ${next++}`]);
          lastTaken = record;
        }
      },
      rewind() {
        if (!lastTaken) return;
        decoded.putBack(next - Number(lastTaken.offset));
        next = Number(lastTaken.offset);
      },
      releasePrefix: () => decoded.releasePrefix(),
      retry: () => decoded.clearFailure(),
      skip() {
        if (!decoded.failure) return;
        expect(decoded.failure.offset).toBe(BigInt(next));
        // The worker's order of calls.
        decoded.acceptFailure();
        expect(decoded.takeOne().value).toEqual(Uint8Array.of(next++));
        lastTaken = undefined;
      },
      wait: () => clock.jump(1000),
    };
    for (const [name, number] of steps) {
      await actions[name](number);
      expect(decoded.readyCount).toBeGreaterThanOrEqual(0);
      if (next > 0) expect(decoded.position.offset).toBe(next === plans.length ? 99n : BigInt(next));
    }
    for (let round = 0; round < 200 && !decoded.isUsedUp; round++)
      for (const name of ["retry", "deserialize", "answer", "take"]) await actions[name](0);

    expect(next).toBe(plans.length);
  });
  await fc.assert(property, SEEDED);
});

test.each(["clearFailure", "acceptFailure"])("after %s, no failure from a past outage is reported", async (method) => {
  const clock = new ManualClock();
  const calls = [];
  const value = ([at]) => new Promise((resolve, reject) => calls.push({ at, resolve, reject }));
  const records = [0, 1, 2, 3].map((at) => ({
    topic: "t",
    offset: BigInt(at),
    key: null,
    value: Uint8Array.of(at),
    headers: [],
  }));
  const decoded = new DecodedRecords(records, undefined, { key: value, value, clock }, () => {});
  decoded.deserialize();
  await clock.advance(1);
  expect(calls).toHaveLength(4);
  for (const { reject } of calls.splice(0)) reject(new Error("The registry is down"));
  await setImmediate();
  expect(decoded.failure.offset).toBe(0n);

  decoded[method]();
  if (method === "acceptFailure") decoded.takeOne();
  decoded.deserialize();
  for (let call = calls.shift(); call; call = calls.shift()) {
    if (call.at === 3) call.reject(new Error("It is corrupt"));
    else call.resolve(call.at);
    await setImmediate();
  }
  expect(decoded.take(decoded.readyCount).at(-1).value).toBe(2);
  expect(decoded.failure).toMatchObject({ offset: 3n, cause: { message: "It is corrupt" } });
});

test("an async deserializer goes on after the caller has blocked the event loop for longer than a slice", async () => {
  let now = 0;
  const clock = { now: () => now, nextTurn: () => setImmediate() };
  const records = Array.from({ length: 50 }, (_, at) => ({ offset: BigInt(at), key: null, value: Uint8Array.of(at) }));
  const decoded = new DecodedRecords(records, undefined, { value: async ([byte]) => byte, clock }, () => {});
  decoded.deserialize();
  now += 150;
  await setImmediate();
  await setImmediate();
  expect(decoded.readyCount).toBe(50);
});
