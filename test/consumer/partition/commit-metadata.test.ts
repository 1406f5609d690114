import fc from "fast-check";
import { expect, test } from "vitest";
import { crc32c } from "../../../src/compression/crc32c.ts";
import {
  bitsForUnfinished,
  decodeCommitMetadata,
  encodeCommitMetadata,
} from "../../../src/consumer/partition/commit-metadata.ts";
import { aheadFrom, isFinishedAhead } from "../../../src/consumer/partition/finished-ahead.ts";
import { UnorderedProgress } from "../../../src/consumer/partition/unordered-progress.ts";
import { mutationsOf, SEEDED } from "../../support/properties.ts";

const COMMIT = { topic: "orders", topicId: "AAAAAAAAAAAAAAAAAAAAAQ", partition: 2, offset: 100n };
const AHEAD = { unfinished: [100n, 101n, 105n], end: 120n, leaderEpoch: 3 };

/** Metadata as the docs describe it, with these bits. */
function written(bits: string, { topic, topicId, partition, offset } = COMMIT) {
  const octets = bits.replaceAll(" ", "").match(/.{1,8}/g) ?? [];
  const body = Buffer.from(octets.map((octet) => Number.parseInt(octet.padEnd(8, "0"), 2)));
  const text = Buffer.from(`${topic} ${topicId} ${partition} ${offset} ${body.toString("base64")}`);
  const checksum = Buffer.alloc(4);
  checksum.writeInt32BE(crc32c(text, 0, text.length));
  return `kafka-wire:1:${Buffer.concat([checksum, body]).toString("base64")}`;
}

test("version 1 is what the docs say, and never changes", () => {
  const pinned = "kafka-wire:1:OZ6QbS5B4A==";
  expect(written("00101 1 1 00100 0001111")).toBe(pinned);
  expect(encodeCommitMetadata(COMMIT, AHEAD, 4096)).toBe(pinned);
  expect(decodeCommitMetadata(COMMIT, pinned)).toEqual(AHEAD);
});

test("with nothing finished ahead, the metadata is empty", () => {
  expect(encodeCommitMetadata(COMMIT, { unfinished: [100n, 101n], end: 102n, leaderEpoch: 3 }, 4096)).toBe("");
});

test.each([{ offset: 99n }, { offset: 101n }, { partition: 1 }, { topic: "other" }, { topicId: "B".repeat(22) }])(
  "metadata does not apply to a commit with %o",
  (change) => {
    expect(decodeCommitMetadata({ ...COMMIT, ...change }, encodeCommitMetadata(COMMIT, AHEAD, 4096))).toBeUndefined();
  },
);

test.each([
  ["a later version", written("00101 1 1 00100 0001111").replace(":1:", ":2:")],
  ["no body", written("")],
  ["no end", written("00101")],
  ["a number that is cut off", written("00101 1 0000 0001 11")],
  ["an end past the largest offset", written(`00101 1 ${"0".repeat(70)}${"1".repeat(71)}`)],
  ["Kafka Streams' metadata", "AgAAAYwAAAAA"],
  ["bad base64", "kafka-wire:1:AAAAA==="],
])("%s is ignored", (_, metadata) => {
  expect(decodeCommitMetadata(COMMIT, metadata)).toBeUndefined();
});

test("damaged metadata is ignored, or means the same", () => {
  const damaged = fc.oneof(
    mutationsOf(Buffer.from(encodeCommitMetadata(COMMIT, AHEAD, 4096))).map((bytes) => Buffer.from(bytes).toString()),
    fc.stringMatching(/^kafka-wire:1:[A-Za-z0-9+/=]{0,16}$/),
  );
  const property = fc.property(damaged, (metadata) => {
    expect(decodeCommitMetadata(COMMIT, metadata) ?? AHEAD).toEqual(AHEAD);
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

const distance = fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 2 ** 31 - 1 }));

test("what is read back is the start of what was written, and all of it if there is room", () => {
  const distances = fc.array(distance, { minLength: 1, maxLength: 60 });
  const property = fc.property(distances, fc.integer({ min: -1, max: 2 ** 31 - 1 }), fc.nat(200), (all, epoch, max) => {
    let previous = COMMIT.offset - 1n;
    const unfinished = all.map((each) => (previous += BigInt(each)));
    const ahead = { end: unfinished.pop(), unfinished, leaderEpoch: epoch };
    expect(decodeCommitMetadata(COMMIT, encodeCommitMetadata(COMMIT, ahead, 4096))).toEqual(aheadFrom(ahead, 100n));

    const short = encodeCommitMetadata(COMMIT, ahead, max);
    const part = decodeCommitMetadata(COMMIT, short);
    expect(short.length).toBeLessThanOrEqual(max);
    expect(part === undefined).toBe(short === "");
    if (part) expect([...unfinished, ahead.end].filter((offset) => isFinishedAhead(part, offset))).toEqual([]);
  });
  fc.assert(property, SEEDED);
});

test("a partition that stops at the bound loses nothing in its commits, in whatever order its records finish", () => {
  const steps = fc.array(fc.tuple(fc.nat(9), distance), { maxLength: 300, size: "max" });
  const property = fc.property(steps, fc.integer({ min: 60, max: 120 }), (steps, maxLength) => {
    const progress = new UnorderedProgress({ offset: 0n, leaderEpoch: 0 });
    const [open, done] = [[], []];
    for (const [kind, number] of steps) {
      if (kind < 6 && progress.metadataBits <= bitsForUnfinished(maxLength)) {
        const offset = progress.position.offset + BigInt(kind === 0 ? number : 0);
        const end = { offset: offset + 1n, leaderEpoch: 7 };
        open.push({ offset, delivery: progress.markRecordDelivered({ offset, leaderEpoch: 7 }, end) });
      } else if (kind >= 6 && open.length > 0) {
        const [{ offset, delivery }] = open.splice(number % open.length, 1);
        progress.finish(delivery);
        done.push(offset);
      }
      const commit = { ...COMMIT, offset: progress.finished.offset };
      const ahead = progress.finishedAhead(undefined);
      const read = ahead && decodeCommitMetadata(commit, encodeCommitMetadata(commit, ahead, maxLength));
      const isSkipped = (offset) => offset < commit.offset || (read !== undefined && isFinishedAhead(read, offset));
      expect(commit.offset).toBe(open[0]?.offset ?? progress.position.offset);
      expect([done.every(isSkipped), open.some(({ offset }) => isSkipped(offset))]).toEqual([true, false]);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 60 });
});
