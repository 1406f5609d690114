import fc from "fast-check";
import { expect, test } from "vitest";
import { MinHeap } from "../../src/producer/min-heap.ts";
import { SEEDED } from "../support/properties.ts";

const item = fc.nat(40);
const key = fc.oneof({ weight: 9, arbitrary: fc.nat(100) }, { weight: 1, arbitrary: fc.constant(-Infinity) });
const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ set: item, key }) },
  { weight: 4, arbitrary: fc.record({ remove: item }) },
  { weight: 1, arbitrary: fc.record({ takeUpTo: key }) },
);

test("a heap agrees with a map that is searched, after any changes", () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 150, size: "max" }), (steps) => {
      const [heap, model] = [new MinHeap(), new Map()];
      for (const each of steps) {
        if ("set" in each) {
          heap.set(each.set, each.key);
          model.set(each.set, each.key);
        } else if ("remove" in each) {
          heap.delete(each.remove);
          model.delete(each.remove);
          expect(heap.has(each.remove)).toBe(false);
        } else {
          const taken = heap.takeUpTo(each.takeUpTo);
          const keys = [...model.values()].filter((key) => key <= each.takeUpTo).sort((a, b) => a - b);
          expect(taken.map((item) => model.get(item))).toEqual(keys);
          for (const item of taken) model.delete(item);
        }
        const least = Math.min(...model.values());
        expect([heap.firstKey, model.get(heap.first) ?? Infinity]).toEqual([least, least]);
      }
    }),
    SEEDED,
  );
});
