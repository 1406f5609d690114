import { expect, test } from "vitest";
import { nearMiss } from "../../src/common/nearest.ts";

const NAMES = ["a", "eu", "acks", "orders", "orders-dlt", "payments", "client.rack", "enable.auto.commit"];

test.each([
  ["ack", "acks"],
  ["odrers", "orders"],
  ["orders_dlq", "orders-dlt"],
  ["EU", "eu"],
  ["enableAutoCommit", "enable.auto.commit"],
])("%s is a misspelling of %s", (word, meant) => expect(nearMiss(word, NAMES)).toBe(meant));

test.each(["", "b", "us", "logs", "users", "shipments", "client.name", "autoCommit"])(
  "%j is near to nothing",
  (word) => {
    expect(nearMiss(word, NAMES)).toBeUndefined();
  },
);
