import { expect, test } from "vitest";
import { freePort } from "../../tools/kafka/ports.ts";
import { sharedBroker } from "../support/consumers.ts";
import { matches, startExample } from "./process.ts";

const { cluster, consumer } = sharedBroker();
const startDemo = () => startExample("demo.ts", ["--bootstrap-server", cluster.bootstrapServers]);

async function expectTopicDeleted(stdout: string) {
  const [[topic]] = matches(stdout, /Created the topic (\S+),/g);
  expect(stdout).toContain(`Deleted the topic ${topic}.`);
  expect(await consumer().partitionsFor(topic)).toEqual([]);
}

test("shows two consumers sharing the orders, and their lag before and after they commit, then deletes its topic", async () => {
  const { stdout, stderr, exitCode } = await startDemo().exited;
  expect({ stderr, exitCode }).toEqual({ stderr: "", exitCode: 0 });

  const shares = matches(stdout, /consumer (\w) {2}partitions (\d), (\d)/g);
  const owners = Object.fromEntries(shares.flatMap(([name, ...partitions]) => partitions.map((each) => [each, name])));
  expect(Object.values(owners).sort()).toEqual(["A", "A", "B", "B"]);

  const records = matches(stdout, /consumer (\w) {2}partition (\d) .*"order":(\d+)/g);
  expect(records.map(([, , order]) => Number(order)).sort()).toEqual(Array.from({ length: 10 }, (_, at) => 1001 + at));
  for (const [name, partition] of records) expect(name).toBe(owners[partition]);
  expect(new Set(records.map(([name]) => name)).size).toBe(2);

  const counts = ["0", "1", "2", "3"].map((each) => String(records.filter(([, at]) => at === each).length));
  expect(matches(stdout, /^ {2}partition \d {2}committed (\S) {2}end (\d) {2}lag (\d)$/gm)).toEqual([
    ...counts.map((count) => ["-", count, count]),
    ...counts.map((count) => [count, count, "0"]),
  ]);
  await expectTopicDeleted(stdout);
});

test("deletes its topic after Ctrl-C", async () => {
  const demo = startDemo();
  await demo.until((stdout) => stdout.includes("Created the topic"));
  const { stdout, stderr, exitCode } = await demo.stop("SIGINT");
  expect({ stderr, exitCode }).toEqual({ stderr: "Interrupted.\n", exitCode: 130 });
  await expectTopicDeleted(stdout);
});

test("names a server that is not there, in one line", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const { stdout, stderr, exitCode } = await startExample("demo.ts", ["--bootstrap-server", address]).exited;
  expect({ stdout, exitCode }).toEqual({ stdout: "", exitCode: 1 });
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(address)]);
});

test.each([
  [["--broker", "x"], 2, /--broker.*\nUsage: npm start/],
  [["--bootstrap-server"], 2, /--bootstrap-server.*\nUsage: npm start/],
  [["--bootstrap-server", "127.0.0.1:port"], 1, /host:port/],
])("refuses %j without a stack trace", async (args, exitCode, message) => {
  const result = await startExample("demo.ts", args).exited;
  expect(result).toEqual({ stdout: "", stderr: expect.stringMatching(message), exitCode });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});
