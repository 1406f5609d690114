import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered } from "../../support/consumers.ts";
import { partitionOf, ScriptedLog } from "../../support/scripted-log.ts";

const P0 = partitionOf(0);

describe.each(["run", "runBatches"])("%s", (style) => {
  const cases = ["handler", "onError", "backoff"].flatMap((place) => [1, 3].map((attempt) => ({ place, attempt })));

  test.each(cases)("a seek in the $place of failing attempt $attempt wins over the retry", async (when) => {
    const broker = new ScriptedLog([batch(numbered(6))]);
    const consumer = broker.consumer({ "group.id": "g", "max.poll.records": 1 });
    const seen = [];
    const seekIn = (place) => place === when.place && seen.length === 1 + when.attempt && consumer.seek(P0, 4);
    const handler = (unit) => {
      const [{ value }] = [unit].flat();
      seen.push(value);
      if (value !== "1") return;
      seekIn("handler");
      throw new Error("poison");
    };
    const onError = () => {
      seekIn("onError");
      broker.clock.after(10, () => seekIn("backoff"));
      return "retry";
    };
    void consumer[style](handler, { onError });
    await broker.clock.advance(20_000);

    expect(seen).toEqual(["0", ...Array(when.attempt).fill("1"), "4", "5"]);
    expect(broker.committed.get(0)).toBe(6n);
  });

  test.each(["skip", "retry"])("after a seek back, a %s does not commit the failed record", async (decision) => {
    const broker = new ScriptedLog([batch(numbered(4))]);
    const consumer = broker.consumer({ "group.id": "g", "max.poll.records": 1 });
    const onError = () => {
      consumer.seek(P0, 1);
      consumer.pause([P0]);
      return decision;
    };
    void consumer[style]((unit) => expect([unit].flat()[0].value).not.toBe("2"), { onError });
    await broker.clock.advance(6000);

    expect(broker.committed.get(0)).toBe(1n);
  });

  test.each([
    ["concurency", "concurrency"],
    ["onerror", "onError"],
    ["Signal", "signal"],
  ])("the option %s is refused, naming %s", async (typo, meant) => {
    const broker = new ScriptedLog([]);
    await expect(
      broker.clock.until(
        broker.consumer()[style](() => {}, { [typo]: 1 }),
        100,
      ),
    ).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining(`"${meant}"`),
    });
  });
});

test.each(["skip", "retry"])("a seek in onError wins over a %s of a record that will not deserialize", async (then) => {
  const broker = new ScriptedLog([batch(["0", "{", "2", "3"])]);
  const consumer = broker.consumer({ "value.deserializer": "json" });
  const seen = [];
  const onError = () => {
    consumer.seek(P0, 3);
    return then;
  };
  void consumer.run(({ value }) => seen.push(value), { onError });
  await broker.clock.advance(5000);

  expect(seen).toEqual([0, 3]);
});
