import { execFile } from "node:child_process";
import { on, once } from "node:events";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker } from "../support/consumers.ts";
import { runCliHere } from "./in-process.ts";
import { type CliResult, COMMAND, startCli } from "./process.ts";
import { tempFile } from "./tool-file.ts";

const { cluster, admin, consumer } = sharedBroker();

const argsOf = (line: string) => ["consume", "--bootstrap-server", cluster.bootstrapServers, ...line.split(" ")];
const start = (line: string) => startCli(argsOf(line));
const run = (line: string) => runCliHere(argsOf(line));
/** Whole lines only. */
const linesOf = ({ stdout }: CliResult) => String(stdout).split("\n").slice(0, -1);

async function read(line: string): Promise<string[]> {
  const result = await run(line);
  expect(result.exitCode, result.stderr).toBe(0);
  return linesOf(result);
}

async function topicOf(...partitions: Parameters<typeof admin.produce>[2][]): Promise<string> {
  const topic = await admin.createTopic({ partitions: partitions.length });
  for (const [index, records] of partitions.entries())
    if (records.length > 0) await admin.produce(topic, index, records);
  return topic;
}

async function committed(group: string, topic: string): Promise<number> {
  const [commit] = await consumer({ "group.id": group }).committed([{ topic, partition: 0 }]);
  return Number(commit?.offset ?? 0n);
}

/** 4 MB, far more than a pipe holds. */
async function largeTopic() {
  const values = numbered(4000).map((value) => value.padEnd(999, "."));
  const topic = await admin.createTopic();
  for (let at = 0; at < values.length; at += 500) await admin.produce(topic, 0, values.slice(at, at + 500));
  return { topic, values };
}

describe("--until-end", () => {
  test.each(["no group", "a group"])("passes empty and emptied partitions and markers, with %s", async (mode) => {
    const topic = await topicOf(["a"], [], ["deleted"], [], ["b"]);
    await admin.deleteRecords(topic, 2, 1n);
    for (const [partition, outcome] of [
      [0, "commit"],
      [3, "abort"],
      [4, "open"],
    ] as const) {
      const transaction = await admin.beginTransaction(topic, partition);
      await transaction.produce([outcome]);
      if (outcome !== "open") await transaction.end(outcome);
    }
    const group = mode === "a group" ? ` --group ${uniqueName("group")}` : "";
    const line = `--topic ${topic} --until-end${group}`;
    expect((await read(line)).sort()).toEqual(["a", "b", "commit"]);
    if (group) expect(await read(line)).toEqual([]);
  });

  test("stops at an open transaction, unless a flag or a config asks for read_uncommitted", async () => {
    const topic = await topicOf(["before"]);
    const aborted = await admin.beginTransaction(topic, 0);
    await aborted.produce(["aborted"]);
    await aborted.end("abort");
    await (await admin.beginTransaction(topic, 0)).produce(["open"]);
    await admin.produce(topic, 0, ["after"]);
    const readWith = (flags: string) => read(`--topic ${topic} --until-end ${flags}`);
    expect(await readWith("--partition 0")).toEqual(["before"]);
    expect(await readWith("--from-time 0")).toEqual(["before"]);
    expect(await readWith("--partition 0 --offset 4")).toEqual([]);
    for (const flags of ["--isolation-level read_uncommitted", "--command-property isolation.level=read_uncommitted"]) {
      expect(await readWith(flags)).toEqual(["before", "aborted", "open", "after"]);
    }
  });

  test("with an application's config file, it neither reads from its group's offsets nor moves them", async () => {
    const [topic, group] = [await topicOf(["a", "b", "c"]), uniqueName("group")];
    await consumer({ "group.id": group }).commitSync([{ topic, partition: 0, offset: 1 }]);
    const file = tempFile(`group.id=${group}\nauto.offset.reset=latest\n`);
    expect(await read(`--topic ${topic} --until-end --command-config ${file}`)).toEqual(["a", "b", "c"]);
    expect(await committed(group, topic)).toBe(1);
  });

  test("neither prints nor commits what is written after the start", async () => {
    const { topic, values } = await largeTopic();
    const group = uniqueName("group");
    const budget = "--command-property fetch.buffer.max.bytes=1000000";
    const { child, exited, printed } = start(`--topic ${topic} --group ${group} --until-end ${budget}`);
    await printed("0.");
    child.stdout.pause();
    await admin.produce(topic, 0, ["late"]);
    child.stdout.resume();
    expect(linesOf(await exited)).toEqual(values);
    expect(await committed(group, topic)).toBe(values.length);
  });

  test("reads the topics whose whole names match --include, or part of one partition", async () => {
    const [one, two, three] = await Promise.all([topicOf(["a", "b"], ["c"]), topicOf(["d"]), topicOf(["e"])]);
    expect((await read(`--include ${one}|${two}|${three.slice(0, -1)} --until-end`)).sort()).toEqual([..."abcd"]);
    expect(await read(`--topic ${one} --partition 0 --offset 1 --until-end`)).toEqual(["b"]);
    expect(await read(`--topic ${one} --partition 0 --offset 99 --until-end`)).toEqual([]);
  });

  test("fails on what is not there, and creates nothing", async () => {
    const absent = uniqueName("absent");
    const lines = [`--topic ${absent}`, `--include ${absent}.*`, `--topic ${await topicOf([])} --partition 1`];
    const results = await Promise.all(lines.map((line) => start(`${line} --until-end`).exited));
    expect(results).toMatchObject(
      [`There is no topic "${absent}"`, "matches --include", "partitions 0 to 0"].map((text) => ({
        exitCode: 1,
        stderr: expect.stringContaining(text),
      })),
    );
    expect(await consumer().partitionsFor(absent)).toEqual([]);
  });
});

test("a mistyped topic gets the nearest real one, and is waited for unless there is --until-end", async () => {
  const topic = await topicOf(["a"]);
  const typo = `${topic}x`;
  const hint = `There is no topic "${typo}". Did you mean "${topic}"?`;
  expect(await run(`--topic ${typo} --until-end`)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(hint),
  });

  // Here the broker creates the topic on being asked about it.
  const { child, exited } = start(`--topic ${typo} --from-beginning --max-messages 1`);
  let stderr = "";
  for await (const [chunk] of on(child.stderr, "data", { close: ["end"] })) {
    stderr += chunk;
    if (stderr.includes("There is no topic")) break;
  }
  expect(stderr).toContain(hint);
  await admin.produce(typo, 0, ["b"]);
  expect(linesOf(await exited)).toEqual(["b"]);
});

test("older spellings work, with no notice", async () => {
  const line = `--broker-list ${cluster.bootstrapServers} --whitelist ${await topicOf(["a"])} --until-end`;
  const { stdout, stderr } = await startCli(["consume", ...line.split(" ")]).exited;
  expect([String(stdout), stderr]).toEqual(["a\n", "Processed a total of 1 messages\n"]);
});

test("--from-time starts each partition at its time, unless the group has committed", async () => {
  const at = (second: number) => ({ value: String(second), timestamp: 1706693400000 + second * 1000 });
  const topic = await topicOf([at(1), at(5), at(6)], [at(2)], [at(3), at(7)]);
  const line = `--topic ${topic} --group ${uniqueName("group")} --until-end --from-time`;
  expect((await read(`${line} 2024-01-31T10:30:05+01:00`)).sort()).toEqual(["5", "6", "7"]);
  const again = await run(`${line} 0`);
  expect(linesOf(again)).toEqual([]);
  expect(again.stderr).toContain("--from-time does not apply");
});

test("with no group, a topic made later is read too, and nothing twice", async () => {
  const first = await topicOf(["a"]);
  const refresh = "--command-property metadata.max.age.ms=200";
  const { exited, printed } = start(`--include ${first}.* --from-beginning --max-messages 3 ${refresh}`);
  await printed("a");
  await admin.produce(await admin.createTopic({ name: `${first}-later` }), 0, ["b"]);
  await printed("b");
  await admin.produce(first, 0, ["c"]);
  expect(linesOf(await exited)).toEqual(["a", "b", "c"]);
});

describe("a group commits what was written and no more", () => {
  test("after --max-messages", async () => {
    const line = `--topic ${await topicOf(["a", "b", "c"], ["d", "e"])} --group ${uniqueName("group")} --from-beginning`;
    const first = await read(`${line} --max-messages 1`);
    const second = await read(`${line} --max-messages 3`);
    expect([first.length, second.length]).toEqual([1, 3]);
    expect([...first, ...second, ...(await read(`${line} --until-end`))].sort()).toEqual([..."abcde"]);
  });

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)("after %s", async (signal, exitCode) => {
    const [topic, group] = [await topicOf(["a", "b"]), uniqueName("group")];
    const { child, exited, printed } = start(`--topic ${topic} --group ${group} --from-beginning`);
    await printed("b");
    child.kill(signal);
    expect(await exited).toMatchObject({ exitCode, stderr: "Processed a total of 2 messages\n" });
    expect(await committed(group, topic)).toBe(2);
  });

  test("after a record that will not deserialize", async () => {
    const [topic, group] = [await topicOf(["1", "{", "3"]), uniqueName("group")];
    const result = await run(`--topic ${topic} --group ${group} --until-end --value-deserializer json`);
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`offset 1 of ${topic}-0`) });
    expect([linesOf(result), await committed(group, topic)]).toEqual([["1"], 1]);
  });

  test("after the pipe is closed", async () => {
    const [topic, group] = [await topicOf(["a"]), uniqueName("group")];
    const { child, exited, printed } = start(`--topic ${topic} --group ${group} --from-beginning`);
    await printed("a\n");
    await once(child.stdout.destroy(), "close");
    await admin.produce(topic, 0, ["b"]);
    expect(await exited).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/^Processed .*\n$/) });
    expect(await committed(group, topic)).toBe(1);
  });

  test.each([
    ["--from-beginning", 0],
    ["--until-end", 0],
    ["--from-beginning --max-messages 10", 10],
  ])("with %s into head -10", async (flags, expected) => {
    const [topic, group] = [await topicOf(numbered(500)), uniqueName("group")];
    const line = `consume --bootstrap-server ${cluster.bootstrapServers} --topic ${topic} --group ${group} ${flags}`;
    const { stdout } = await promisify(execFile)("sh", ["-c", `"$@" ${line} | head -10`, "sh", ...COMMAND]);
    expect([stdout, await committed(group, topic)]).toEqual([`${numbered(10).join("\n")}\n`, expected]);
  });

  test("while it runs: first where it starts, and then what it has printed", async () => {
    const [topic, group] = [await topicOf(["old"]), uniqueName("group")];
    start(`--topic ${topic} --group ${group}`);
    await expect.poll(() => committed(group, topic), { timeout: 30_000, interval: 300 }).toBe(1);
    await admin.produce(topic, 0, ["new"]);
    await expect.poll(() => committed(group, topic), { timeout: 30_000, interval: 300 }).toBe(2);
  });

  test("after a signal while the pipe's reader stalls", async () => {
    const [{ topic, values }, group] = [await largeTopic(), uniqueName("group")];
    const { child, exited, printed } = start(`--topic ${topic} --group ${group} --from-beginning`);
    await printed("0.");
    child.stdout.pause();
    child.kill("SIGTERM");
    const result = await exited;
    const written = linesOf(result).length;
    const uncommitted = written - (await committed(group, topic));
    expect(result.exitCode).toBe(143);
    expect(written).toBeLessThan(values.length / 2);
    expect(uncommitted).toBeGreaterThanOrEqual(0);
  });
});

test("the examples in docs/consume-command.md print what it shows", async () => {
  const topic = await topicOf([
    { key: "order-1", value: "created", timestamp: 1706693399999 },
    { key: "order-1", value: "paid", timestamp: 1706693400000, headers: [["trace", Uint8Array.of(0, 0xff, 0x80)]] },
  ]);
  const manual = readFileSync(new URL("../../docs/consume-command.md", import.meta.url), "utf8").replaceAll(
    "orders",
    topic,
  );
  const examples = [
    ...manual.matchAll(/^\$ kafka-wire consume --bootstrap-server localhost:9092 (.*)\n([^`]*)\n```/gm),
  ];
  expect(examples).toHaveLength(manual.split("```console").length - 1);
  for (const [, line = "", output] of examples) expect((await read(line)).join("\n")).toBe(output);
});
