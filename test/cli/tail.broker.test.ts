import { expect, test } from "vitest";
import { numbered, sharedBroker } from "../support/consumers.ts";
import { runHere } from "./in-process.ts";
import { startCli } from "./process.ts";

const { cluster, admin } = sharedBroker();
const argsOf = (line: string) => ["consume", "--bootstrap-server", cluster.bootstrapServers, ...line.split(" ")];

async function read(line: string): Promise<string> {
  const { stdout, stderr, exitCode } = await runHere(
    argsOf(`${line} --until-end --command-property fetch.max.wait.ms=20`),
  );
  expect(exitCode, stderr).toBe(0);
  return stdout.split("\n").slice(0, -1).sort().join(" ");
}

test("--tail counts records, not offsets, in each partition", async () => {
  const topic = await admin.createTopic({ partitions: 4 });
  await admin.produce(topic, 0, ["a0", "a1", "a2"]);
  for (const [outcome, values] of [
    ["commit", ["a3"]],
    ["abort", ["x", "x", "x"]],
  ] as const) {
    const transaction = await admin.beginTransaction(topic, 0);
    await transaction.produce([...values]);
    await transaction.end(outcome);
  }
  await admin.produce(topic, 1, ["b0", "b1", "b2", "b3"]);
  await admin.produce(topic, 2, ["c0", "c1"]);
  await admin.deleteRecords(topic, 2, 1n);
  expect(await read(`--topic ${topic} --tail 2`)).toBe("a2 a3 b2 b3 c1");
  expect(await read(`--topic ${topic} --tail 3 --partition 1`)).toBe("b1 b2 b3");
  expect(await read(`--topic ${topic} --tail 0`)).toBe("");
});

test("--key selects records, and --tail and --max-messages count only those", async () => {
  const topic = await admin.createTopic();
  const others = numbered(3000).map((value) => ({ key: value.length % 2 ? "kk" : null, value }));
  const keyed = ["1", "2", "3"].map((value) => ({ key: "k", value }));
  await admin.produce(topic, 0, [...keyed, { key: Buffer.of(0, 0, 0, 7), value: "seven" }, ...others]);
  expect(await read(`--topic ${topic} --key k --tail 2`)).toBe("2 3");
  expect(await read(`--topic ${topic} --key k --max-messages 2`)).toBe("1 2");
  expect(
    await read(`--topic ${topic} --key 7 --key-deserializer org.apache.kafka.common.serialization.IntegerDeserializer`),
  ).toBe("seven");
});

test("a time may be relative", async () => {
  const topic = await admin.createTopic();
  await admin.produce(
    topic,
    0,
    [3, 1].map((hours) => ({ value: `${hours}h`, timestamp: Date.now() - hours * 3_600_000 })),
  );
  expect(await read(`--topic ${topic} --from-time -2h`)).toBe("1h");
});

test("without --until-end, --tail goes on to print new records", async () => {
  const topic = await admin.createTopic();
  await admin.produce(topic, 0, ["old", "last"]);
  const cli = startCli(argsOf(`--topic ${topic} --tail 1 --max-messages 2`));
  await cli.printed("last");
  await admin.produce(topic, 0, ["new"]);
  expect(String((await cli.exited).stdout)).toBe("last\nnew\n");
});
