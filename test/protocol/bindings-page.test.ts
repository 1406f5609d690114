import { readFileSync } from "node:fs";
import { matchesGlob, posix } from "node:path";
import { expect, test } from "vitest";
import { SUITES } from "../../src/debug/conformance/cases.ts";
import { formatUuid } from "../../src/protocol/types.ts";
import { type RecordVector, readVectorFile, toBytes } from "./vector-files.ts";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const page = read("docs/bindings.md");

test("the sample questions and answers are real ones, letter for letter", () => {
  const samples = page.match(/^> .*\n< .*$/gm);
  const real = Array.from(
    SUITES.apis(),
    (each) => `> ${JSON.stringify(each.question)}\n< ${JSON.stringify(each.answer)}`,
  );
  expect(samples).toHaveLength(2);
  expect(samples.filter((sample) => !real.includes(sample))).toEqual([]);
});

test("the sample UUID is spelled as the codecs spell it", () => {
  const [, hex, text] = /The bytes `(\w{32})` are `(.{22})`/.exec(page);
  expect(formatUuid(toBytes(hex))).toBe(text);
});

test("the table of a batch's fields reads Java's batches", () => {
  const rows = [...page.matchAll(/^\| (\d+) \| (\w+) \| u?int(\d+) \|/gm)];
  expect(rows.slice(1).map(([, at]) => Number(at))).toEqual(
    rows.slice(0, -1).map(([, at, , bits]) => Number(at) + Number(bits) / 8),
  );
  const vectors = readVectorFile<{ vectors: RecordVector[] }>("records.json").vectors.filter(
    ({ batches }) => batches[0]?.magic === 2,
  );
  expect(vectors.length).toBeGreaterThan(10);
  for (const {
    bytes,
    batches: [batch],
  } of vectors) {
    const { baseOffset, length, leaderEpoch, magic, attributes, lastOffsetDelta, producerId, count } =
      Object.fromEntries(
        rows.map(([, at, name, bits]) => [
          name,
          BigInt.asIntN(Number(bits), BigInt(`0x${bytes.substr(2 * Number(at), Number(bits) / 4)}`)),
        ]),
      );
    expect(batch).toMatchObject({
      magic: Number(magic),
      size: Number(length) + 12,
      leaderEpoch: Number(leaderEpoch),
      nextOffset: String(baseOffset + lastOffsetDelta + 1n),
      producerId: String(producerId),
      compression: ["none", "gzip", "snappy", "lz4", "zstd"][Number(attributes & 7n)],
      isTransactional: (attributes & 16n) > 0n,
      isControl: (attributes & 32n) > 0n,
      records: { length: Number(count) },
    });
  }
});

test("the page ships in the package, with all that it links to", () => {
  const { files } = JSON.parse(read("package.json"));
  const links = [...page.matchAll(/\]\(([^):#]+)/g)].map(([, target]) => posix.join("docs", target));
  const ships = (path: string) => files.some((file) => matchesGlob(path, file) || posix.dirname(file) === path);
  expect(["docs/bindings.md", ...links].filter((path) => !ships(path))).toEqual([]);
});
