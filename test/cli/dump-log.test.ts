import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { batch } from "../support/batches.ts";
import { SEEDED } from "../support/properties.ts";
import { objectsIn, runHere } from "./in-process.ts";
import { segmentFiles, vectorsIn } from "./log-files.ts";

const dump = (...args: string[]) => runHere(["dump-log", ...args]);
const batchAt = (offset: number, ...values: string[]) =>
  Buffer.from(
    batch(
      values.map((value) => ({ value, timestamp: 1000 + offset })),
      { baseOffset: BigInt(offset) },
    ),
  );
const BATCHES = [batchAt(10, "a", "b"), batchAt(12, "c"), batchAt(13, "d")];
const LOG = Buffer.concat(BATCHES);
const [SECOND, THIRD] = [BATCHES[0].length, BATCHES[0].length + BATCHES[1].length];
const payloadsIn = ({ stdout }) => [...stdout.matchAll(/payload: (.*)/g)].map(([, payload]) => payload).join("");
const changed = (at: number, ...bytes: number[]) => Buffer.from(LOG).fill(Buffer.from(bytes), at, at + bytes.length);
const int32s = (...values: number[]) => Buffer.from(Int32Array.from(values).buffer).swap32();

test("every record set that Java wrote, of each format and codec, gives its records", async () => {
  const vectors = vectorsIn("records.json");
  const path = `${segmentFiles({})}.log`;
  for (const { bytes, batches, case: name } of vectors) {
    writeFileSync(path, Buffer.from(bytes, "hex"));
    const result = await dump(path, "--deep-iteration", "--json");
    const expected = batches.flatMap(({ size, compression, records }) => [
      { type: "batch", size, compression, isValid: true },
      ...records.map(({ offset }) => ({ type: "record", offset })),
    ]);
    expect([objectsIn(result), result.exitCode], name).toMatchObject([expected, 0]);
  }
});

test.each([
  ["cut in a batch", LOG.subarray(0, -1), "abc", `position ${THIRD} on: a batch of`],
  ["cut in a header", LOG.subarray(0, THIRD + 5), "abc", "ends inside a batch's header"],
  ["preallocated", Buffer.concat([LOG, Buffer.alloc(100)]), "abcd", "zeros follow"],
  ["a changed value", changed(THIRD - 2, 0x58), "abXd", `position ${SECOND} does not match its CRC`],
  ["a changed record length", changed(SECOND + 61, 0x7e), "abd", `records of the batch at position ${SECOND}`],
  ["a changed magic", changed(SECOND + 16, 9), "ab", "(magic) is 9"],
  ["a negative size", changed(SECOND + 8, 0xff), "ab", "less than that of any batch"],
  ["an offset that goes back", changed(SECOND + 7, 3), "abcd", "11 is followed by 3"],
])("a segment that is %s shows what can be read, and fails", async (_, log, payloads, reason) => {
  const result = await dump("--files", `${segmentFiles({ log }, 10)}.log`, "--print-data-log");
  expect([payloadsIn(result), result.stderr, result.exitCode]).toEqual([payloads, expect.stringContaining(reason), 1]);
});

test("gaps and --max-bytes are no damage, and many gaps take few lines", async () => {
  const log = Buffer.concat(Array.from({ length: 100 }, (_, at) => batchAt(at * 2, "x")));
  const result = await dump(`${segmentFiles({ log })}.log`, "--print-data-log", `--max-bytes=${log.length - 1}`);
  expect([payloadsIn(result).length, result.exitCode]).toEqual([99, 0]);
  expect(result.stderr.split("\n").slice(10)).toEqual([expect.stringContaining("And 88 more."), ""]);
});

test("batches that straddle or exceed the read buffer are read whole", async () => {
  const values = ["a".repeat(700_000), "b".repeat(700_000), "c".repeat(2_500_000), "d"];
  const log = Buffer.concat(values.map((value, at) => batchAt(at, value)));
  const result = await dump(`${segmentFiles({ log })}.log`, "--print-data-log");
  expect([payloadsIn(result) === values.join(""), result.exitCode]).toEqual([true, 0]);
});

test("a terminal gets no control characters from a record", async () => {
  const { isTTY } = process.stdout;
  onTestFinished(() => void Object.assign(process.stdout, { isTTY }));
  process.stdout.isTTY = true;
  const result = await dump(`${segmentFiles({ log: batchAt(0, "\x1b[2J\n") })}.log`, "--print-data-log");
  expect(payloadsIn(result)).toBe("\\x1b[2J\\x0a");
});

test.each([
  ["index", int32s(2, SECOND, 3, THIRD, 0, 0), `offset: 12 position: ${SECOND}\noffset: 13 position: ${THIRD}\n`, ""],
  ["index", int32s(3, SECOND), `offset: 13 position: ${SECOND}\n`, ""],
  ["index", Buffer.alloc(800), "is empty.\n", ""],
  ["index", int32s(2, SECOND + 1), "", `offset 12 has position ${SECOND + 1}, but its batch is at ${SECOND}`],
  ["index", int32s(9, SECOND), "", "no batch in the log that ends there"],
  ["index", int32s(3, THIRD, 2, SECOND), "", "byte 8 is out of order"],
  ["index", int32s(2, SECOND, 3), "", "not a multiple of 8"],
  ["timeindex", int32s(0, 1012, 2, 0, 0, 0), "timestamp: 1012 offset: 12\n", ""],
  ["timeindex", int32s(0, 1011, 2), "", "has timestamp 1011, but its batch has 1012"],
  ["txnindex", Buffer.alloc(40), "lastStableOffset: 0\n", "byte 34 is cut off"],
  ["snapshot", Buffer.of(0, 1, 1, 2, 3, 4, 0, 0, 0, 0), "", "does not match its CRC"],
])("%s %#", async (suffix, bytes, printed, problem) => {
  const result = await dump(`${segmentFiles({ log: LOG, [suffix]: bytes }, 10)}.${suffix}`);
  expect([result.stdout.endsWith(printed), result.exitCode], result.stdout).toEqual([true, problem ? 1 : 0]);
  expect(result.stderr).toEqual(problem ? expect.stringContaining(problem) : "");
});

test("a long index is checked in parts", async () => {
  const one = batchAt(0, "x");
  const log = Buffer.concat(Array.from({ length: 20_003 }, () => one));
  const entries = Array.from({ length: 20_002 }, (_, at) => [at + 1, (at + 1) * one.length]);
  for (const [offset, position] of entries) log.writeBigInt64BE(BigInt(offset), position);
  entries.at(-1)[1]++;
  const result = await dump(`${segmentFiles({ log, index: int32s(...entries.flat()) })}.index`, "--verify-index-only");
  expect(result.stderr).toMatch(/^.*indexed offset 20002 has position.*\n$/);
});

test.each([
  ["--cluster-metadata-decoder", "is not supported: use Kafka's kafka-dump-log"],
  ["--value-decoder-class=com.example.Avro", "no Java class can be loaded"],
  ["--value-decoder-class=LongDecoder", "Cannot decode the record at offset 10"],
  ["--offsets-decoder", "Cannot decode the record at offset 10"],
  ["missing.log", "Cannot read missing.log"],
  [".", "is not a regular file"],
])("%s fails", async (flag, reason) => {
  const result = await dump(flag, `${segmentFiles({ log: LOG }, 10)}.log`);
  expect([result.stderr, result.exitCode]).toEqual([expect.stringContaining(reason), 1]);
});

test("a named pipe is refused, and not waited for", async () => {
  const path = `${segmentFiles({ log: LOG })}-pipe.log`;
  execFileSync("mkfifo", [path]);
  expect(await dump(path)).toMatchObject({ stderr: expect.stringContaining("not a regular file"), exitCode: 1 });
});

test("no damage makes it crash", async () => {
  const sets = vectorsIn("records.json").flatMap(({ bytes }) => (bytes.length < 2000 ? Buffer.from(bytes, "hex") : []));
  const path = segmentFiles({ log: LOG });
  const property = fc.asyncProperty(
    fc.constantFrom<Buffer>(...sets),
    fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 }),
    fc.constantFrom("log", "log", "log", "log", "index", "timeindex", "txnindex", "snapshot"),
    fc.constantFrom("--print-data-log", "--offsets-decoder", "--transaction-log-decoder"),
    async (original, changes, suffix, flag) => {
      const bytes = Buffer.from(original);
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      writeFileSync(`${path}.${suffix}`, bytes);
      const { stderr, exitCode } = await dump(`${path}.${suffix}`, flag);
      if (exitCode !== 0) expect(stderr).toContain(`${path}.${suffix}: `);
    },
  );
  await fc.assert(property, { ...SEEDED, numRuns: 500 });
});
