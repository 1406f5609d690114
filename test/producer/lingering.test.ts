import { expect, test } from "vitest";
import { numbered } from "../support/consumers.ts";
import { countsOf, warmedUp } from "./producer-cluster.ts";

/** A request and its response each take a millisecond. */
const ROUND_TRIP_MS = 2;

test.each([
  [{}, ROUND_TRIP_MS],
  [{ acks: 1 }, ROUND_TRIP_MS],
  [{ "linger.ms": 0 }, ROUND_TRIP_MS],
  [{ "linger.ms": 5 }, 5 + ROUND_TRIP_MS],
])("with %j, each awaited send takes %i ms", async (config, eachMs) => {
  const { producer, clock } = await warmedUp(config);
  const startedAt = clock.now();
  for (const value of numbered(20)) await clock.until(producer.outcomeOf(value));
  expect(clock.now() - startedAt).toBe(20 * eachMs);
});

test("fifty loops of awaited sends share each request, wherever they start and however many awaits they have", async () => {
  const { brokers, producer, clock } = await warmedUp();
  async function loop(lane) {
    if (lane > 0) await new Promise((resolve) => clock.after(1, resolve));
    for (let round = lane > 0 ? 1 : 0; round < 5; round++) {
      for (let hop = 0; hop < lane; hop++) await null;
      await producer.outcomeOf("a");
    }
  }
  await clock.until(Promise.all(Array.from({ length: 50 }, (_, lane) => loop(lane))), 20);
  // The 49 that start late begin together, at the end of the first request.
  expect(countsOf(brokers)).toEqual([1, 50, 50, 50, 50]);
});

test.each([
  [{}, [1, 5, 5]],
  [{ "linger.ms": 0 }, [1, 1, 1, 1, 1]],
])("with %j, records for a broker that is slow to answer go in batches of %j", async (config, counts) => {
  const { brokers, producer, clock } = await warmedUp(config);
  brokers.latencyMs = 50;
  for (const value of numbered(11)) {
    void producer.outcomeOf(value);
    await clock.advance(1);
  }
  await clock.advance(60);
  expect(countsOf(brokers)).toEqual(counts);
});

test("a busy broker delays neither a full batch nor a record for another broker", async () => {
  const { brokers, producer, clock } = await warmedUp({ "batch.size": 500 }, 2, { leaders: [1, 2] });
  await clock.until(producer.outcomeOf("first", { partition: 1 }));
  brokers.arrivals.length = 0;
  brokers.latencyMs = 50;
  void producer.outcomeOf("a", { partition: 0 });
  await clock.advance(1);
  void producer.outcomeOf("x".repeat(500), { partition: 0 });
  void producer.outcomeOf("b", { partition: 1 });
  await clock.advance(100);
  expect(brokers.arrivals.map(({ time }) => time - brokers.arrivals[0].time)).toEqual([0, 1, 1]);
});

test("with acks 0, an awaited send does not wait for the broker to read the one before", async () => {
  const { producer, clock } = await warmedUp({ acks: 0 });
  await clock.advance(10);
  for (const value of numbered(5)) expect(await clock.until(producer.outcomeOf(value), 0)).toHaveProperty("offset");
});
