import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import zlib from "node:zlib";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runTool, startCluster } from "../../tools/kafka/index.ts";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import { inputToCompress } from "../compression/compressors.ts";
import { inputs, noise, orders } from "../compression/inputs.ts";
import { programs } from "../runtimes/programs.ts";
import { Admin } from "../support/admin.ts";
import { take, testConsumer } from "../support/consumers.ts";
import { SEEDED } from "../support/properties.ts";
import { requireKcat } from "./members.ts";

const CODECS = ["gzip", "snappy", "lz4", "zstd"];
const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const run = (command: string, args: string[], input?: Uint8Array) =>
  execFileSync(command, args, { input, maxBuffer: Infinity });

/** A Node that can compress zstd: this one, or Node 24 from npm. */
let node = process.execPath;

beforeAll(() => {
  if (!("zstdCompressSync" in zlib)) node = programs().node24;
});

function framed(pieces: Uint8Array[]): Buffer {
  const lengthOf = (piece: Uint8Array) => Buffer.from(piece.length.toString(16).padStart(8, "0"), "hex");
  return Buffer.concat(pieces.flatMap((piece) => [lengthOf(piece), piece]));
}

function compress(codec: string, level: number | undefined, plain: Uint8Array[]): Buffer {
  const args = [path("compress.ts"), codec, ...(level === undefined ? [] : [String(level)])];
  return run(node, ["--import", "tsx", ...args], framed(plain));
}

async function decompressInJava(codec: string, compressed: Buffer): Promise<Buffer> {
  return run("java", ["-cp", await kafkaClasspath(LATEST), path("Decompress.java"), codec], compressed);
}

test.each(CODECS)("the Java client's decoder reads whatever we compress with %s", async (codec) => {
  const shortRuns = Array.from({ length: 40 }, (_, length) => Buffer.alloc(length, "a"));
  const fuzzed = Array.from({ length: 1000 }, (_, at) => inputToCompress(SEEDED.seed + at));
  const plain = [...fc.sample(inputs, SEEDED), ...fuzzed, ...shortRuns, noise(2 ** 20), orders(50_000)];
  const read = await decompressInJava(codec, compress(codec, undefined, plain));
  expect(read.equals(Buffer.concat(plain))).toBe(true);
});

test("zstd follows its level, negative ones too", async () => {
  const plain = orders(5000);
  const outputs = [-131_072, -50, -1, 3, 22].map((level) => compress("zstd", level, [plain]));
  const sizes = outputs.map(({ length }) => length);
  expect(sizes).toEqual([...new Set(sizes)].sort((a, b) => b - a));
  const read = await decompressInJava("zstd", Buffer.concat(outputs));
  expect(read.equals(Buffer.concat(outputs.map(() => plain)))).toBe(true);
});

describe("through a broker", () => {
  let cluster;
  let admin;

  beforeAll(async () => {
    requireKcat();
    cluster = await startCluster();
    admin = new Admin(cluster.bootstrapServers);
  });

  afterAll(async () => {
    admin?.close();
    await cluster?.stop();
  });

  test.each(CODECS)("Java and librdkafka read our batches of over 64 KiB in %s", async (codec) => {
    const topic = await admin.createTopic();
    // Whole blocks of it do not shrink, so they are stored.
    const incompressible = noise(140_000).map((byte) => (byte === 0x0a || byte === 0x0d ? 0 : byte));
    const input = Buffer.concat([orders(20_000), incompressible, Buffer.from("\n"), orders(10)]);
    const count = 20_011;
    const flags = `--bootstrap-server ${cluster.bootstrapServers} --topic ${topic} --compression-codec ${codec}`;
    const produce = `produce ${flags} --batch-size 400000 --request-timeout-ms 30000`.split(" ");
    run(node, ["--import", "tsx", path("../../src/cli/main.ts"), ...produce], input);

    const fromJava = await runTool(
      cluster,
      "console-consumer",
      `--topic ${topic} --partition 0 --offset earliest --max-messages ${count}`.split(" "),
    );
    expect(fromJava.stdout.equals(input)).toBe(true);
    const kcat = `-b ${cluster.bootstrapServers} -C -t ${topic} -e -q -X check.crcs=true`;
    expect(run("kcat", kcat.split(" ")).equals(input)).toBe(true);

    const consumer = testConsumer(cluster.bootstrapServers);
    consumer.assign([{ topic, partition: 0 }]);
    await take(consumer, count);
    expect(consumer.metrics().bytes.total).toBeLessThan(input.length * 0.75);
  });
});
