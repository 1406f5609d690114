import { expect, onTestFinished, test, vi } from "vitest";
import { roundTrip } from "./orders";
import { GOOD_REPORT } from "./report";

test("the service works", { timeout: 60_000 }, async () => {
  expect(await roundTrip()).toMatchObject(GOOD_REPORT);
});

test("it works with fake timers", { timeout: 60_000 }, async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  expect(await roundTrip()).toMatchObject(GOOD_REPORT);
});
