import fc from "fast-check";
import { expect, test } from "vitest";
import { FrameReader } from "../../src/network/frame-reader.ts";
import { SEEDED } from "../support/properties.ts";

test("frames come out whole and apart, however the stream is cut and whoever owns the buffer", () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 4, max: 20 }), fc.integer({ min: 16_000, max: 40_000 })), {
    maxLength: 5,
  });
  const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 70_000 })), {
    minLength: 1,
  });
  fc.assert(
    fc.property(sizes, cuts, fc.boolean(), (sizes, cuts, inPlace) => {
      const bodies = sizes.map((size, seed) =>
        Buffer.from(Uint8Array.from({ length: size }, (_, at) => at * 7 + seed)),
      );
      const prefix = (body) => Buffer.from(body.length.toString(16).padStart(8, "0"), "hex");
      const stream = Buffer.concat(bodies.flatMap((body) => [prefix(body), body]));
      const frames = [];
      const reader = new FrameReader({ onFrameStart() {}, onFrame: (frame) => frames.push(frame) });
      for (let at = 0, turn = 0; at < stream.length; turn++) {
        const buffer = inPlace ? reader.nextBuffer() : new Uint8Array(cuts[turn % cuts.length]);
        const length = stream.copy(buffer, 0, at, at + cuts[turn % cuts.length]);
        reader.push(buffer.subarray(0, length));
        if (!inPlace) buffer.fill(0);
        at += length;
      }
      expect(frames.map((frame, at) => bodies[at].equals(frame))).toEqual(bodies.map(() => true));
      expect(reader.progress).toBeUndefined();
    }),
    { ...SEEDED, numRuns: 60 },
  );
});
