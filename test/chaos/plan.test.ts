import { expect, test } from "vitest";
import { FIRST_MEMBERS, planFaults } from "./plan.ts";

test("the seed alone decides the faults", () => {
  expect(planFaults(1, 200).slice(0, 50)).toEqual(planFaults(1, 50));
  expect(planFaults(2, 50)).not.toEqual(planFaults(1, 50));
});

test("a full run has every kind of fault, each aimed at a member that is there, and keeps two to five", () => {
  const faults = planFaults(1, 200);
  expect(new Set(faults.map(({ kind }) => kind)).size).toBe(11);
  const members = new Set<unknown>(FIRST_MEMBERS);
  for (const { kind, target } of faults.filter(({ target }) => typeof target === "string")) {
    expect(members.has(target)).toBe(kind !== "join");
    if (kind === "join") members.add(target);
    if (kind === "leave" || kind === "kill-member") members.delete(target);
    expect([2, 3, 4, 5]).toContain(members.size);
  }
});
