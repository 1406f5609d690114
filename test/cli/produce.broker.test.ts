import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runTool } from "../../tools/kafka/index.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { runCliHere } from "./in-process.ts";
import { startCli } from "./process.ts";

const { cluster, admin, consumer } = sharedBroker({ "value.deserializer": "bytes" });

const argsFor = (command: string, topic: string, flags: string) =>
  `${command} --bootstrap-server ${cluster.bootstrapServers} --topic ${topic} ${flags}`.trim().split(" ");
/** The tool's own 1.5 s is short for a broker that shares two cores with other tests. */
const PATIENT = "--request-timeout-ms 30000";
const produce = (topic: string, flags: string, input) =>
  runCliHere(argsFor("produce", topic, `${PATIENT} ${flags}`), input);
const properties = (...pairs: string[]) => pairs.map((pair) => `--reader-property ${pair}`).join(" ");
const linesOf = (values: string[]) => `${values.join("\n")}\n`;
/** Latin-1 keeps every byte, and gives a diff that can be read. */
const shown = (bytes) => bytes && Buffer.from(bytes).toString("latin1");

/** All that a topic holds now, partition by partition. */
async function recordsOf(topic: string) {
  const reader = consumer({ "enable.auto.commit": false });
  const partitions = await reader.partitionsFor(topic);
  reader.assign(partitions);
  const count = (await reader.endOffsets(partitions)).reduce((sum, { offset }) => sum + Number(offset), 0);
  return (await take(reader, count))
    .sort((a, b) => a.partition - b.partition)
    .map(({ partition, timestamp, key, value, headers }) => ({
      partition,
      timestamp,
      key: shown(key),
      value: shown(value),
      headers: headers.map((header) => [header.key, shown(header.value)]),
    }));
}

describe("beside Kafka's own tool", () => {
  const ALL = ["parse.key=true", "parse.headers=true"];

  test.each([
    ["line ends and blank lines", 1, "--compression-codec", "a\r\n\nb\rc\r\r\n grüße\t日本 \n\u2028\0\nlast", 0, 8],
    [
      "keys, headers and nulls",
      12,
      `${properties(...ALL, "null.marker=NULL")} --compression-codec lz4 --request-required-acks 1`,
      linesOf([
        "a:1,é:2:3,a:NULL,:,,\t100:48069\tv\tw",
        "NULL\tfoobar\tNULL",
        ",\t\t",
        ...numbered(30, "h:\tschlüssel-").map((start) => `${start}\tv`),
      ]),
      0,
      33,
    ],
    [
      "older flags, other separators and ignore.error",
      1,
      `${properties(...ALL, "ignore.error=TRUE", "key.separator==", "headers.delimiter=→", "headers.separator=(;|\\|)+", "headers.key.separator=::").replaceAll("reader-", "")} --producer-property linger.ms=0 --sync`,
      linesOf(["a::1;|b|c::→k=v=w", "k=v", "v", "", "→", ";a::1→v", "k=a::1→v"]),
      0,
      7,
    ],
    ["a line with no key", 1, properties("parse.key=true"), "a\t1\nb\t2\nc\nd\t3\n", 1, 2],
    ["a header with no value", 1, properties("parse.headers=true"), "a:1\tv\nb\tv\n", 1, 1],
  ])("%s", async (_, partitions, flags, input, exitCode, count) => {
    const [ours, theirs] = await Promise.all([admin.createTopic({ partitions }), admin.createTopic({ partitions })]);
    const [ourRun, theirRun] = await Promise.all([
      produce(ours, flags, input),
      runTool(cluster, "console-producer", `--topic ${theirs} ${PATIENT} ${flags}`.split(" "), input),
    ]);
    expect([ourRun.exitCode, theirRun.exitCode], ourRun.stderr + theirRun.stderr).toEqual([exitCode, exitCode]);
    expect(String(ourRun.stdout)).toBe(String(theirRun.stdout).replace(/^Warning: .*\n/gm, ""));
    const badLine = /line number (\d+)/.exec(theirRun.stderr)?.[1];
    expect(ourRun.stderr).toMatch(badLine ? `Line ${badLine}: ` : /^$/);
    const arrived = async (topic: string) => (await recordsOf(topic)).map(({ timestamp: _, ...rest }) => rest);
    expect(await arrived(ours)).toEqual(await arrived(theirs));
    expect(await arrived(ours)).toHaveLength(count);
  });
});

test("files saved on Windows lose their BOM and blank lines, and bytes that are not UTF-8 arrive unharmed", async () => {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-produce-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const [reader, client] = [join(directory, "reader.properties"), join(directory, "producer.properties")];
  writeFileSync(reader, "\ufeffparse.key = true\r\nkey.separator=;\r\n");
  writeFileSync(client, "\ufeffvalue.serializer=com.example.Avro\r\ncompression.type=snappy\r\n");
  const topic = await admin.createTopic();
  const input = Buffer.from("\xef\xbb\xbfa;caf\xe9\r\n\r\n\xff;\x80\r\n \r\n", "latin1");
  const result = await produce(topic, `--reader-config ${reader} --producer.config ${client}`, input);
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await recordsOf(topic)).toMatchObject([
    { key: "a", value: "caf\xe9" },
    { key: "\xff", value: "\x80" },
  ]);
});

test("consume --json into produce --json copies a topic", async () => {
  const [source, copy] = await Promise.all([4, 4].map((partitions) => admin.createTopic({ partitions })));
  const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const headers = [
    ["all", everyByte],
    ["é", null],
    ["all", ""],
  ];
  await admin.produce(source, 0, [{ key: "", value: "\ufeffgrüße\r\n日本" }]);
  await admin.produce(source, 3, [
    { key: everyByte, value: everyByte, headers },
    { key: null, value: null },
  ]);
  const { stdout } = await runCliHere(argsFor("consume", source, "--until-end --json"));
  const copied = await produce(copy, "--json", stdout);

  const original = await recordsOf(source);
  expect(original).toHaveLength(3);
  expect(copied).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await recordsOf(copy)).toEqual(original);
});

test.each([2, 7])("in a copy from 3 partitions to %i, a key's history is where its next record goes", async (count) => {
  const [source, copy] = await Promise.all([3, count].map((partitions) => admin.createTopic({ partitions })));
  const keyed = (value: string) => linesOf(numbered(20, "k").map((key) => `${key}\t${value}`));
  await produce(source, properties("parse.key=true"), keyed("old"));
  await admin.produce(source, 2, ["no key"]);
  const { stdout } = await runCliHere(argsFor("consume", source, "--until-end --json"));
  expect(await produce(copy, "--json", stdout)).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("by their key"),
  });
  await produce(copy, properties("parse.key=true"), keyed("new"));

  const records = await recordsOf(copy);
  const places = (value: string) =>
    records.flatMap((record) => (record.value === value ? `${record.key} ${record.partition}` : [])).sort();
  expect(places("old")).toHaveLength(20);
  expect(places("old")).toEqual(places("new"));
  expect(places("no key")).toEqual([`null ${2 % count}`]);
});

test.each([
  ["", ["1", "3", "6"], ["2", "4", "5"], "Records delivered: 3; failed: 3.\n"],
  ["--sync", ["1"], ["2"], "Records delivered: 1; failed: 1. Nothing from line 3 on was sent.\n"],
])("refused records are named by their lines, with %j", async (sync, delivered, failed, summary) => {
  const topic = await admin.createTopic({ configs: { "cleanup.policy": "compact", "max.message.bytes": "20000" } });
  const input = linesOf(["k\t1", "no key", "k\t3", `k\t${"x".repeat(30_000)}`, `k\t${"x".repeat(2 ** 21)}`, "k\t6"]);
  const flags = `${properties("parse.key=true", "ignore.error=true")} ${sync}`;
  const { stderr, exitCode } = await produce(topic, flags, input);
  expect([...stderr.matchAll(/Lines? ([\d, -]+):/g)].map(([, lines]) => lines).sort(), stderr).toEqual(failed);
  expect(stderr).toContain(summary);
  expect(exitCode).toBe(1);
  expect(valuesOf(await recordsOf(topic))).toEqual(delivered);
});

test("an input far larger than the buffer arrives whole and in order", async () => {
  const topic = await admin.createTopic();
  const values = numbered(120_000);
  const result = await produce(topic, "--max-memory-bytes 100000", linesOf(values));
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
  expect(valuesOf(await recordsOf(topic)).join()).toBe(values.join());
});

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
])("%s delivers the whole lines that were read", async (signal, exitCode) => {
  const topic = await admin.createTopic();
  const { child, exited } = startCli(argsFor("produce", topic, `${PATIENT} --timeout 100000 --batch-size 200`));
  // The long line fills a batch, whose arrival shows that all of this was read. The next would linger.
  child.stdin.write(`${"x".repeat(300)}\nlingers\nhalf a li`);
  const reader = consumer();
  reader.assign([{ topic, partition: 0 }]);
  expect(await take(reader, 1)).toHaveLength(1);
  child.kill(signal as NodeJS.Signals);
  expect(await exited).toMatchObject({ exitCode, stderr: expect.stringContaining("Nothing from line 3 on was sent") });
  expect(valuesOf(await recordsOf(topic))).toEqual(["x".repeat(300), "lingers"]);
});

test("a mistyped topic gets the nearest, and is created as Kafka's tool would have it", async () => {
  const meant = await admin.createTopic({ name: uniqueName("orders") });
  const typed = meant.replace("orders", "ordres");
  const { stderr, exitCode } = await produce(typed, "--message-send-max-retries 100", "a\n");
  expect(stderr).toContain(`Did you mean "${meant}"?`);
  expect(exitCode).toBe(0);
  expect(valuesOf(await recordsOf(typed))).toEqual(["a"]);
});

test("on a terminal, it prompts for each line", async () => {
  vi.stubEnv("NODE_OPTIONS", "--import=data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { child, exited, printed } = startCli(argsFor("produce", await admin.createTopic(), PATIENT));
  await printed(">");
  child.stdin.write("a\n");
  await printed(">>");
  child.kill("SIGINT");
  expect(await exited).toEqual({ stdout: Buffer.from(">>"), stderr: "", exitCode: 130 });
});
