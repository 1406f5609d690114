import fc from "fast-check";
import { expect, test } from "vitest";
import { compileTopicPattern } from "../../src/testing/model/groups/topic-pattern.ts";
import { SEEDED } from "../support/properties.ts";

test("a pattern matches the names that a RegExp matches whole", () => {
  const quantifier = fc.constantFrom("", "", "", "*", "+", "?", "+?", "{2}", "{1,}", "{0,2}");
  const { pattern } = fc.letrec<{ pattern: string; part: string }>((tie) => ({
    part: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom("a", "b", ".", "\\.", "\\w", "[a.]", "[^a]", "[\\]|)a]", "\\x61"),
      fc.tuple(fc.constantFrom("(", "(?:"), tie("pattern")).map(([open, inner]) => `${open}${inner})`),
    ),
    pattern: fc
      .array(
        fc.oneof(
          { weight: 4, arbitrary: fc.tuple(tie("part"), quantifier).map((pair) => pair.join("")) },
          { weight: 1, arbitrary: fc.constantFrom("|", "|", "^", "$", "\\b") },
        ),
        { maxLength: 4 },
      )
      .map((parts) => parts.join("")),
  }));
  const names = ["", "a", "b", ".", "aa", "ab", "a.", "ba", "aab", "a.b", "abab"];
  let matches = 0;
  const property = fc.property(pattern, (source) => {
    const expected = names.filter((name) => new RegExp(`^(?:${source})$`).test(name));
    matches += expected.length;
    expect(names.filter(compileTopicPattern(source))).toEqual(expected);
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
  expect(matches).toBeGreaterThan(500);
});

test("nested repetition ends on the longest name", () => {
  const matches = compileTopicPattern("(?i)(?P<words>[A-Z]+-?)+\\.v1");
  expect(["a".repeat(249), `${"a".repeat(246)}.v1`].map(matches)).toEqual([false, true]);
});

test.each(["(", "a)(b", "*", "(?=a)a", "(a)\\1", "a{1001}"])("%s is refused", (source) => {
  expect(() => compileTopicPattern(source)).toThrow(expect.objectContaining({ error: "INVALID_REGULAR_EXPRESSION" }));
});
