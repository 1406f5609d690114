import { beforeAll, expect, test } from "vitest";
import { runTool } from "../../tools/kafka/index.ts";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";
import { runCliHere } from "./in-process.ts";
import type { CliResult } from "./process.ts";

const { cluster, admin } = sharedBroker();
const mixed = uniqueName("mixed");
const numbers = uniqueName("numbers");
const hex = (text: string) => Buffer.from(text, "hex");

beforeAll(async () => {
  const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  await admin.createTopic({ name: mixed });
  await admin.produce(mixed, 0, [
    {
      key: "k",
      value: "grüße\n日本",
      headers: [
        ["a", "1"],
        ["é", null],
        ["a", ""],
      ],
    },
    { key: null, value: null },
    { key: "", value: "" },
    { key: everyByte, value: everyByte, headers: [["all", everyByte]] },
  ]);
  const aborted = await admin.beginTransaction(mixed, 0);
  await aborted.produce(["aborted"]);
  await aborted.end("abort");
  await admin.produce(mixed, 0, ["last"]);

  await admin.createTopic({ name: numbers, configs: { "message.timestamp.type": "LogAppendTime" } });
  await admin.produce(numbers, 0, [
    {
      key: hex("3dcccccd"),
      value: hex("416312d000000000"),
      headers: [["n", hex("fffffffe")]],
    },
    { key: hex("80000000"), value: "short" },
    { key: hex("4a000001"), value: hex("3f1a36e2eb1c432d") },
  ]);
});

const print = (...columns: string[]) => columns.map((column) => `--formatter-property print.${column}=true`).join(" ");
const deserializer = (name: string) => `org.apache.kafka.common.serialization.${name}Deserializer`;
const FLOATS = `--key-deserializer ${deserializer("Float")} --value-deserializer ${deserializer("Double")}`;

/** Latin-1 keeps every byte, and gives a diff that can be read. */
const outcome = ({ stdout, stderr, exitCode }: CliResult) => ({
  stdout: stdout.toString("latin1"),
  total: /^Processed a total of \d+ messages$/m.exec(stderr)?.[0],
  exitCode,
});

test.each([
  {
    name: "values",
    status: 0,
    line: `--topic ${mixed} --from-beginning --max-messages 6 --isolation-level read_uncommitted --enable-systest-events`,
  },
  {
    name: "every column, from a pattern, committed records only",
    status: 0,
    line: `--include ${mixed}|numbers --from-beginning --max-messages 5 --isolation-level read_committed
      ${print("timestamp", "partition", "offset", "delivery", "headers", "key")}`,
  },
  {
    name: "separators, a null literal and deserializers of bytes",
    status: 0,
    line: `--topic ${mixed} --partition 0 --offset EARLIEST --max-messages 4 ${print("headers", "key")}
      --formatter org.apache.kafka.tools.consumer.LoggingMessageFormatter
      --formatter-property key.separator=\\t= --formatter-property line.separator=;
      --formatter-property headers.separator --formatter-property null.literal=NIL
      --formatter-property headers.deserializer=${deserializer("Bytes")}
      --key-deserializer ${deserializer("Bytes")} --value-deserializer ${deserializer("String")}`,
  },
  {
    name: "numbers, skipping one that will not deserialize",
    status: 0,
    line: `--topic ${numbers} --partition 0 --from-beginning --max-messages 3 --skip-message-on-error ${FLOATS}
      ${print("timestamp", "headers", "key")} --formatter-property headers.deserializer=${deserializer("Integer")}`,
  },
  {
    name: "numbers, stopping at it",
    status: 1,
    line: `--topic ${numbers} --partition 0 --offset 0 ${FLOATS} ${print("key")}`,
  },
  {
    name: "the formatter that prints nothing",
    status: 0,
    line: `--topic ${mixed} --partition 0 --offset 2 --max-messages 2
      --formatter org.apache.kafka.tools.consumer.NoOpMessageFormatter`,
  },
  { name: "a timeout at the end of the log", status: 0, line: `--topic ${mixed} --partition 0 --timeout-ms 500` },
  { name: "flags that contradict", status: 1, line: `--topic ${mixed} --partition 0 --group g` },
])("$name", async ({ line, status }) => {
  const args = line.split(/\s+/);
  const [java, ours] = await Promise.all([
    runTool(cluster, "console-consumer", args),
    runCliHere(["consume", "--bootstrap-server", cluster.bootstrapServers, ...args]),
  ]);
  expect(java.exitCode, java.stderr).toBe(status);
  expect(outcome(ours), ours.stderr).toEqual(outcome(java));
});
