// The text formatters, which Kafka 4 no longer has.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Cluster, startCluster } from "../../tools/kafka/index.ts";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import { Admin } from "../support/admin.ts";
import { liveAndDelete, OFFSETS, syntheticRecords } from "./offsets-topic.ts";
import { runCli, startCli } from "./process.ts";

const directory = mkdtempSync(join(tmpdir(), "kafka-wire-cli-"));
const config = join(directory, "consumer.properties");
writeFileSync(config, "exclude.internal.topics=false\n");
afterAll(() => rmSync(directory, { recursive: true }));

const formatter = (kind: string) => `kafka.coordinator.group.GroupMetadataManager$${kind}MessageFormatter`;
const linesOf = (stdout: Buffer) => stdout.toString("latin1").split("\n");

async function java(classpath: string, ...args: string[]): Promise<Buffer> {
  const options = { encoding: "buffer", timeout: 60_000 } as const;
  return (await promisify(execFile)("java", ["-cp", classpath, ...args], options)).stdout;
}

function withHistory(version: "2.8.2" | typeof LATEST, protocols: string[]) {
  const stage = {} as { cluster: Cluster; admin: Admin; count: number };
  beforeAll(async () => {
    stage.cluster = await startCluster({ version, properties: { "offsets.topic.num.partitions": 1 } });
    stage.admin = new Admin(stage.cluster.bootstrapServers);
    stage.count = (await liveAndDelete(stage.cluster.bootstrapServers, stage.admin, protocols)).records.length;
  });
  afterAll(async () => {
    stage.admin?.close();
    await stage.cluster?.stop();
  });
  return stage;
}

describe("Kafka 2.8's tool, on its own broker", () => {
  const stage = withHistory("2.8.2", ["classic"]);
  const command = (kind: string) => [
    ...["--topic", OFFSETS, "--bootstrap-server", stage.cluster.bootstrapServers, "--consumer.config", config],
    ...["--formatter", formatter(kind), "--from-beginning", "--isolation-level", "read_uncommitted"],
  ];
  const theirs = async (args: string[]) =>
    java(await kafkaClasspath("2.8.2"), "kafka.tools.ConsoleConsumer", ...args, "--max-messages", `${stage.count}`);

  test("the command that tutorials give prints the same commits", async () => {
    const expected = await theirs(command("Offsets"));
    expect(String(expected)).toContain("offset=1001");
    const { child, exited, printed } = startCli(["consume", ...command("Offsets")]);
    await printed(String(expected).split("\n").slice(-3).join("\n"));
    child.kill("SIGINT");
    const { stdout, stderr } = await exited;
    expect(linesOf(stdout)).toEqual(linesOf(expected));
    expect(stderr).toMatch(/^Processed a total of \d+ messages\n$/);
  });

  test("group metadata is the same, but for a comma that later versions dropped", async () => {
    const expected = await theirs(command("GroupMetadata"));
    expect(String(expected)).toContain("List(range), )");
    const { stdout } = await runCli(["consume", ...command("GroupMetadata"), "--max-messages", `${stage.count}`]);
    expect(linesOf(stdout)).toEqual(linesOf(expected).map((line) => line.replaceAll("), )", "))")));
  });
});

describe("Kafka 3.9's formatters, on the newest broker", () => {
  const stage = withHistory(LATEST, ["classic", "consumer"]);

  async function compare(kind: string, line: string): Promise<string> {
    // Our 3.9 jars have the formatters but no tools, so the newest tool loads them.
    const old = await kafkaClasspath("3.9.1");
    const jars = ["kafka_2.13-3.9.1.jar", "kafka-group-coordinator-3.9.1.jar"].map((jar) => join(old, "..", jar));
    const classpath = [...jars, await kafkaClasspath(LATEST), old].join(delimiter);
    const args = ["--bootstrap-server", stage.cluster.bootstrapServers, "--formatter", formatter(kind)];
    args.push("--partition", "0", "--from-beginning", ...line.split(" "));
    const [expected, ours] = await Promise.all([
      java(classpath, "org.apache.kafka.tools.consumer.ConsoleConsumer", ...args),
      runCli(["consume", ...args]),
    ]);
    expect(linesOf(ours.stdout), ours.stderr).toEqual(linesOf(expected));
    return String(expected);
  }

  test.each(["Offsets", "GroupMetadata"])("%s, from the coordinator", async (kind) => {
    expect(
      await compare(kind, `--topic ${OFFSETS} --max-messages ${stage.count} --isolation-level read_uncommitted`),
    ).toContain("::NULL\n");
  });

  test("read_committed leaves out the aborted commits", async () => {
    const text = await compare(
      "Offsets",
      `--topic ${OFFSETS} --max-messages ${stage.count - 2} --isolation-level read_committed`,
    );
    expect(text.match(/offset=100\d/g)).toEqual(["offset=1001", "offset=1001"]);
  });

  test.each(["Offsets", "GroupMetadata"])("%s, in every version", async (kind) => {
    const [topic, records] = [await stage.admin.createTopic(), syntheticRecords()];
    await stage.admin.produce(topic, 0, records);
    expect(await compare(kind, `--topic ${topic} --max-messages ${records.length}`)).toContain("Some(");
  });
});
