import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startProxy, startReplay } from "../../src/debug/index.ts";
import { KafkaProducer } from "../../src/index.ts";
import { runTool, startCluster } from "../../tools/kafka/index.ts";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import { runCli } from "../cli/process.ts";
import { javaMember, kcatMember } from "../peers/members.ts";
import { Admin, silentLogger } from "../support/admin.ts";
import { fixture, readAll, scratch } from "./support.ts";
import { requireProgram } from "./tools.ts";

const python = requireProgram(["python3"], "apt install python3");
const example = (name: string) => fileURLToPath(new URL(`../../examples/python/${name}`, import.meta.url));
const schemaFile = async () => scratch("schema.json", (await runCli(["schema"])).stdout);
const until = (check) => expect.poll(check, { timeout: 90_000 });

describe("a replay takes a live member through its rebalances", () => {
  async function replaying(name: string) {
    const replay = await startReplay(fixture(name), { clientId: "first" });
    onTestFinished(() => replay.close());
    const servers = replay.bootstrapServers;
    return { bootstrapServers: servers, tools: { classpath: await kafkaClasspath(LATEST), servers } };
  }

  test.each([
    ["java-4.4-eager", "range", 13],
    ["java-2.1-eager", "range", 13],
    ["java-3.9-cooperative", "cooperative-sticky", 13],
    ["java-4.4-kip848", undefined, 13],
    ["java-4.4-failover", "range", 4],
    ["kafka-wire-4.4-eager", "range", 13],
  ])("Java, on %s", async (name, strategy, count) => {
    const member = javaMember(await replaying(name), "another-group", name.replace(/-\d\.\d/, ""), strategy);
    await until(() => new Set(member.read).size).toBe(count);
    expect(member.read).toHaveLength(count);
  });

  test("librdkafka", async () => {
    const member = kcatMember(await replaying("librdkafka-4.4-eager"), "librdkafka-eager", "librdkafka-eager", "range");
    await until(() => new Set(member.read).size).toBe(13);
  });
});

test("the Python binding passes the codec vectors", async () => {
  const { stdout, exitCode } = await runCli(["conform", "--", python, example("conform.py"), await schemaFile()]);
  const report = stdout.toString();
  for (const suite of ["headers", "apis", "removed", "consumer-protocol", "consumer-offsets"]) {
    expect(report).toMatch(new RegExp(`^${suite} +\\d{2,} passed, 0 failed, 0 skipped`, "m"));
  }
  // It has zstd from Python 3.14 on.
  for (const suite of ["records", "malformed"])
    expect(report).toMatch(new RegExp(`^${suite} +\\d{3} passed, 0 failed`, "m"));
  expect(exitCode).toBe(0);
});

describe("on three brokers", () => {
  let cluster;
  let admin;
  beforeAll(async () => {
    cluster = await startCluster({ brokers: 3 });
    admin = new Admin(cluster.bootstrapServers);
  });
  afterAll(() => [admin?.close(), cluster?.stop()][1]);

  test("the Python binding reads records", async () => {
    const topic = await admin.createTopic({ replicas: [[1], [2], [3], [1]] });
    const codecs = ["none", "gzip", "snappy", "lz4"];
    for (const [partition, codec] of codecs.entries()) {
      const producer = new KafkaProducer({ "bootstrap.servers": cluster.bootstrapServers, "compression.type": codec });
      await producer.send([0, 1].map((at) => ({ topic, partition, key: `${at}`, value: codec.repeat(20) })));
      await producer.close();
    }
    const [server] = cluster.bootstrapServers.split(",");
    const { stdout } = await promisify(execFile)(python, [example("read.py"), await schemaFile(), server, topic]);
    expect(stdout).toBe(
      codecs
        .flatMap((codec, partition) => [0, 1].map((at) => `${partition} ${at} b'${at}' b'${codec.repeat(20)}'\n`))
        .join(""),
    );
  });

  test("the proxy keeps all of Java's traffic in view", async () => {
    const [topic, output] = [await admin.createTopic({ replicas: [[1], [2], [3]] }), scratch()];
    for (const partition of [0, 1, 2]) await admin.produce(topic, partition, ["a"]);
    const [server] = cluster.bootstrapServers.split(",");
    const proxy = await startProxy({ "bootstrap.servers": server, logger: silentLogger }, { output });
    const tools = { ...cluster.tools, servers: proxy.bootstrapServers };
    const flags = ["--topic", topic, "--from-beginning", "--max-messages", "3"];
    const { stdout } = await runTool({ tools }, "console-consumer", flags).finally(() => proxy.close());
    expect(stdout.toString()).toBe("a\na\na\n");
    const fetches = (await readAll(output)).frames.filter(({ api }) => api === "Fetch");
    expect(new Set(fetches.map(({ broker }) => broker))).toEqual(new Set(cluster.bootstrapServers.split(",")));
  });
});
