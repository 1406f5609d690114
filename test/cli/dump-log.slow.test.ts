// dump-log beside Kafka's own tool, on Java's vectors and on the files of a real broker.
import { copyFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import * as coordinator from "../../src/cli/dump-log/coordinator-records.ts";
import { AdminClient, KafkaConsumer, KafkaProducer } from "../../src/index.ts";
import type { Field } from "../../src/protocol/field.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { silentLogger, uniqueName } from "../support/admin.ts";
import { batch } from "../support/batches.ts";
import { runHere } from "./in-process.ts";
import { useJavaTools } from "./java-tools.ts";
import { segmentFiles, vectorsIn } from "./log-files.ts";
import { admin, cluster, useCluster } from "./use-cluster.ts";

// This option keeps the broker out of a container, so that its files can be read.
useCluster({ exposesEveryPort: true });
const java = useJavaTools();
const config = () => ({ "bootstrap.servers": cluster.bootstrapServers, logger: silentLogger });

async function same(paths: string[], flags = "", exitCode = 0): Promise<string> {
  const args = ["--files", paths.join(), ...flags.split(" ").filter(Boolean)];
  const [expected, result] = [await java("DumpLogSegments", args), await runHere(["dump-log", ...args])];
  expect([expected.exitCode, result.exitCode], `${expected.stderr}${result.stderr}`).toEqual([0, exitCode]);
  // Ours names a type that it does not know, and prints no value. Those are the records of streams groups.
  const unknown = [...result.stdout.matchAll(/^\| offset: \d+ (?=.*Unknown record type (?:1[7-9]|2\d) )/gm)].map(
    String,
  );
  const linesOf = (text: string) => text.split("\n").filter((line) => !unknown.some((start) => line.startsWith(start)));
  expect(linesOf(result.stdout)).toEqual(linesOf(expected.stdout));
  return result.stdout;
}

/** Copies of the broker's files, which stay as they are while both tools read them. */
async function filesOf(topic: string): Promise<string[]> {
  await using client = new AdminClient(config());
  const brokers = await client.describeLogDirs(cluster.brokers.map(({ id }) => id));
  const directories = brokers
    .flatMap(({ logDirs }) => logDirs)
    .flatMap(({ path, replicas }) =>
      replicas.flatMap((each) => (each.topic === topic ? join(path, `${topic}-${each.partition}`) : [])),
    );
  return directories.flatMap(copied);
}

function copied(directory: string): string[] {
  const target = dirname(segmentFiles({}));
  const all = readdirSync(directory)
    .filter((name) => /^\d/.test(name))
    .sort();
  // Leave out the active segment's indexes: Kafka's tool takes the zeros that fill them for damage.
  const active = logsAmong(all).at(-1).replace(".log", "");
  const names = all.filter((name) => name !== `${active}.index` && name !== `${active}.timeindex`);
  for (const name of names) copyFileSync(join(directory, name), join(target, name));
  return names.map((name) => join(target, name));
}

const logsAmong = (paths: string[]) => paths.filter((path) => path.endsWith(".log"));

test.each(["", "--deep-iteration", "--print-data-log", "--print-data-log --skip-record-metadata", "--max-bytes 150"])(
  "every format and codec: %s",
  async (flags) => {
    const paths = vectorsIn("records.json").map(
      ({ bytes }) => `${segmentFiles({ log: Buffer.from(bytes, "hex") })}.log`,
    );
    expect(await same(paths, flags)).toContain("compresscodec: zstd");
  },
);

test("a cut file and a bad CRC", async () => {
  const log = Buffer.concat([batch(["a"]), batch(["b"], { baseOffset: 1n }), batch(["c"], { baseOffset: 2n })]);
  log[log.length / 3 - 2] ^= 2;
  const printed = await same([`${segmentFiles({ log: log.subarray(0, -3) })}.log`], "--print-data-log", 1);
  expect(printed).toMatch(/isvalid: false.*Found 66 invalid bytes/s);
});

test("the decoder classes", async () => {
  const log = batch([
    { key: Buffer.of(255, 255, 255, 254), value: Buffer.alloc(8, 1) },
    { key: null, value: null },
  ]);
  const flags = "--key-decoder-class PACKAGE.IntegerDecoder --value-decoder-class PACKAGE.LongDecoder";
  const printed = await same(
    [`${segmentFiles({ log })}.log`],
    flags.replaceAll("PACKAGE", "org.apache.kafka.tools.api"),
  );
  expect(printed).toContain("key: -2 payload: 72340172838076673");
});

test("every version of every record of consumer groups", async () => {
  const names = readdirSync(new URL("../../fixtures/vectors/consumer-offsets", import.meta.url));
  const records = names.flatMap((name) => {
    const vectors = vectorsIn(`consumer-offsets/${name}`);
    const key = Buffer.from(vectors.findLast(({ direction }) => direction === "key").bytes, "hex");
    const values = vectors
      .filter(({ direction }) => direction === "value")
      .map(({ bytes }) => Buffer.from(bytes, "hex"));
    return [...values, null].map((value) => ({ key, value }));
  });
  expect(await same([`${segmentFiles({ log: batch(records) })}.log`], "--offsets-decoder")).toContain("<DELETE>");
});

/** A value in which no field has its default, and no two numbers are the same. */
function filled({ type }, version: number, next: () => number) {
  if (type.element) return [filled(type.element, version, next)];
  if (!type.fields)
    return (
      { string: `é${next()}`, uuid: "AQAAAAAAAAAAAAAAAAAAAA", int64: BigInt(next()), bytes: Buffer.of(1) }[type.name] ??
      next()
    );
  const fields = Object.entries<Field<unknown>>(type.fields).filter(([, field]) => field.isIn(version));
  return Object.fromEntries(fields.map(([name, field]) => [name, filled(field, version, next)]));
}

test.each([
  ["--offsets-decoder", coordinator.GROUP_RECORDS],
  ["--transaction-log-decoder", coordinator.TRANSACTION_RECORDS],
  ["--share-group-state-decoder", coordinator.SHARE_STATE_RECORDS],
])("%s has Kafka's schemas", async (flag, types) => {
  const encode = (prefix: number, field: Field<object, unknown>, version: number, flexible: boolean) => {
    const writer = new Writer("record");
    let count = 0;
    writer.int16(prefix);
    field.write(
      writer,
      filled(field, version, () => ++count),
      { version, flexible },
    );
    return writer.finish();
  };
  const records = types.flatMap(({ typeIds, key, value, maxVersion, flexibleSince }) =>
    Array.from({ length: maxVersion + 1 }, (_, version) => ({
      key: encode(typeIds.at(-1), key, 0, false),
      value: encode(version, value, version, version >= flexibleSince),
    })),
  );
  expect(await same([`${segmentFiles({ log: batch(records) })}.log`], flag)).not.toContain("skipping");
});

test("a broker's segments, indexes and snapshots, with transactions", async () => {
  const topic = await admin.createTopic({ configs: { "segment.bytes": "1048576", "index.interval.bytes": "100" } });
  const open = await admin.beginTransaction(topic, 0);
  for (const codec of ["gzip", "snappy", "lz4"] as const) {
    await using producer = new KafkaProducer({ ...config(), "compression.type": codec });
    await producer.send({ topic, key: codec, value: "é".repeat(100), headers: { a: "1", b: "2" } });
  }
  await open.produce(["aborted"]);
  await open.end("abort");
  const committed = await admin.beginTransaction(topic, 0);
  await committed.produce(["committed", "too"]);
  for (let n = 0; n < 3; n++) await admin.produce(topic, 0, ["x".repeat(400_000)]);
  await committed.end("commit");

  const files = await filesOf(topic);
  const printed = await same(files, "--print-data-log");
  for (const text of [
    "Marker: ABORT",
    "Marker: COMMIT",
    "\noffset: ",
    "\ntimestamp: ",
    "lastStableOffset",
    "OptionalLong[",
  ]) {
    expect(printed).toContain(text);
  }
  for (const flag of ["--verify-index-only", "--index-sanity-check"]) await same(files, flag);
  expect(await same(logsAmong(await filesOf("__transaction_state")), "--transaction-log-decoder")).toContain("Ongoing");
});

test("a broker's __consumer_offsets", async () => {
  const topic = await admin.createTopic();
  await admin.produce(topic, 0, ["a"]);
  for (const protocol of ["classic", "consumer"] as const) {
    const settings = {
      "group.id": uniqueName("dump"),
      "group.protocol": protocol,
      "auto.offset.reset": "earliest",
    } as const;
    await using consumer = new KafkaConsumer({ ...config(), ...settings });
    consumer.subscribe([topic]);
    while ((await consumer.poll(1000)).count === 0);
  }
  const printed = await same(logsAmong(await filesOf("__consumer_offsets")), "--offsets-decoder");
  expect(printed).toContain(`"subscription":{"topics":["${topic}"]`);
});

test("KRaft's control records", async () => {
  await using client = new AdminClient(config());
  const [{ logDirs }] = await client.describeLogDirs([cluster.brokers[0].id]);
  const files = logDirs.flatMap(({ path }) =>
    readdirSync(path).flatMap((name) => (name === "__cluster_metadata-0" ? copied(join(path, name)) : [])),
  );
  const printed = await same(
    files.filter((path) => /\.(?:log|checkpoint)$/.test(path)),
    "--deep-iteration",
  );
  expect(printed).toContain("LeaderChange: {");
});
