import { expect, test } from "vitest";
import { deliveredAfterSettling } from "./worker-rules.ts";

const record = (deliveryCount: number) => ({ partition: 0, offset: 7, deliveryCount });
const delivered = (count: number) => ({ type: "delivered", member: "a", ...record(count) });
const settled = (count: number) => ({ type: "settled", records: [record(count)] });

test.each([
  ["a record that comes again before it is settled", [delivered(1), delivered(2), settled(2)], 0],
  ["an earlier delivery that begins late", [delivered(2), settled(2), delivered(1), settled(1)], 0],
  ["a delivery after the record was settled", [delivered(1), settled(1), delivered(2)], 1],
  ["such a delivery that is settled too", [delivered(1), settled(1), delivered(2), settled(2)], 1],
])("%s", (_, events, breaches) => {
  expect(deliveredAfterSettling(events)).toHaveLength(breaches);
});
