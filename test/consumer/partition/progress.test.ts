import fc from "fast-check";
import { expect, test } from "vitest";
import { Progress } from "../../../src/consumer/partition/progress.ts";
import { SEEDED } from "../../support/properties.ts";

const steps = fc.array(
  fc.tuple(
    fc.constantFrom("deliver", "deliver", "finish", "finish", "finishUpTo", "rewind", "step", "step"),
    fc.nat(50),
  ),
  { maxLength: 40, size: "max" },
);

test("finished is always the first unfinished record, whatever the order of finishing and rewinding", () => {
  const property = fc.property(steps, (steps) => {
    /** By the offset after a record. A step stays in its epoch, and all other records have one of their own. */
    const epochs: number[] = [];
    const at = (offset: number) => ({ offset: BigInt(offset), leaderEpoch: epochs[offset] ?? offset });
    const progress = new Progress(at(0));
    /** For each delivered offset, whether it is finished. */
    const done: boolean[] = [];
    const deliveries = [];
    const firstUnfinished = () => (done.includes(false) ? done.indexOf(false) : done.length);

    for (const [name, number] of steps) {
      if (name === "deliver") {
        const start = done.length;
        done.push(...Array(1 + (number % 3)).fill(false));
        deliveries.push({ start, end: done.length, delivery: progress.markDelivered(at(done.length)) });
      } else if (name === "step") {
        const last = deliveries.at(-1);
        if (!last || last.end - last.start !== 1) continue;
        // Several in a row, with nothing read in between.
        for (let left = 1 + (number % 3); left > 0 && progress.step(last.delivery); left--) {
          expect(last.isForgotten).toBeFalsy();
          expect(done.slice(0, last.start)).not.toContain(false);
          done.splice(last.start, 1, true, false);
          epochs[last.end + 1] = at(last.end).leaderEpoch;
          last.start = last.end++;
        }
        if (number % 2) continue;
      } else if (name === "finishUpTo") {
        progress.finishUpTo(at(number));
        done.fill(true, 0, number);
      } else if (name === "finish" && deliveries.length > 0) {
        // Also one that is finished already, or that a rewind has forgotten.
        const { start, end, delivery, isForgotten } = deliveries[number % deliveries.length];
        progress.finish(delivery);
        if (!isForgotten) done.fill(true, start, end);
      } else if (name === "rewind") {
        const unfinished = deliveries.filter(({ start, isForgotten }) => !isForgotten && !done[start]);
        if (unfinished.length === 0) continue;
        const { start } = unfinished[number % unfinished.length];
        progress.rewind(at(start));
        done.length = start;
        for (const each of deliveries) each.isForgotten ||= each.end > start;
      }
      expect([progress.position, progress.finished, progress.hasUnfinished]).toEqual([
        at(done.length),
        at(firstUnfinished()),
        done.includes(false),
      ]);
    }
  });
  fc.assert(property, SEEDED);
});
