import fc from "fast-check";
import { expect, test } from "vitest";
import { apis } from "../../src/protocol/index.ts";
import { SEEDED } from "../support/properties.ts";

// Few enough that ids repeat, and the last character may set the bits that are unused.
const ids = fc
  .tuple(fc.constantFrom("A", "-", "_"), fc.constantFrom("A", "B", "Q", "x"))
  .map(([fill, last]) => fill.repeat(21) + last);

test("a UUID is read in its canonical form, whichever ones were written before", () => {
  fc.assert(
    fc.property(fc.array(ids), (given) => {
      const { request } = apis.Metadata;
      const { topics } = request.decode(request.encode({ topics: given.map((topicId) => ({ topicId })) }, 13), 13);
      const canonical = given.map((id) => Buffer.from(id, "base64url").toString("base64url"));
      expect(topics.map(({ topicId }) => topicId)).toEqual(canonical);
    }),
    SEEDED,
  );
});
