import fc from "fast-check";
import { expect, test } from "vitest";
import { RecordPositions } from "../../../src/consumer/fetch/record-positions.ts";
import { SEEDED } from "../../support/properties.ts";

const rarely = fc.constantFrom(0, 0, 0, 0, 0, 0, 1, 3);

test("keeps each record's position through gaps and new leaders, though the record is changed", () => {
  const property = fc.property(fc.array(fc.tuple(rarely, rarely), { maxLength: 6 }), (steps) => {
    let last = { offset: 2n ** 60n, leaderEpoch: 0 };
    const expected = steps.map(([gap, elections]) => {
      last = { offset: last.offset + BigInt(1 + gap), leaderEpoch: last.leaderEpoch + elections };
      return last;
    });
    const records = structuredClone(expected);
    const positions = new RecordPositions(records);
    for (const record of records) Object.assign(record, { offset: 0n, leaderEpoch: 99 });
    expect(expected.map((_, at) => positions.at(at))).toEqual(expected);
    expect(expected.map((_, at) => positions.after(at))).toEqual(
      expected.map((each) => ({ ...each, offset: each.offset + 1n })),
    );
    expect(positions.areConsecutive).toBe(
      steps
        .slice(1)
        .flat()
        .every((step) => step === 0),
    );
  });
  fc.assert(property, SEEDED);
});
