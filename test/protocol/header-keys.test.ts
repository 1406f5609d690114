import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeHeaderKey } from "../../src/protocol/records/header-keys.ts";
import { SEEDED } from "../support/properties.ts";

/** Few bytes and few lengths, so that keys repeat, and differ only where the hash does not look. */
const keys = fc.oneof(
  fc.array(fc.constantFrom(0x61, 0x62, 0xc3, 0xa9, 0xff), { maxLength: 5 }),
  fc.array(fc.constant(0x61), { minLength: 63, maxLength: 66 }),
);

test("a key is that of its own bytes, whatever came before, and though the batch is overwritten", () => {
  const property = fc.property(fc.array(keys, { maxLength: 200, size: "max" }), (keys) => {
    const batch = Buffer.alloc(80);
    for (const key of keys) {
      batch.fill(0x62).set(key, 3);
      expect(decodeHeaderKey(batch, 3, 3 + key.length)).toBe(Buffer.from(key).toString());
    }
  });
  fc.assert(property, SEEDED);
});
