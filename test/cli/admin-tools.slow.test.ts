// configs, acls and delete-records beside Kafka's own tools, on one cluster.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { AdminClient } from "../../src/index.ts";
import { uniqueName } from "../support/admin.ts";
import { fillTopic } from "./groups-run.ts";
import { objectsIn, runHere } from "./in-process.ts";
import { useJavaTools } from "./java-tools.ts";
import { tempFile } from "./tool-file.ts";
import { admin, cluster, useCluster } from "./use-cluster.ts";

const CLASSES = { acls: "AclCommand", configs: "ConfigCommand", "delete-records": "DeleteRecordsCommand" };

useCluster({
  properties: {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": true,
    "super.users": "User:ANONYMOUS",
  },
});
const runJava = useJavaTools();

const argsOf = (line: string) => ["--bootstrap-server", cluster.bootstrapServers, ...line.split(" ")];
const ours = (tool: string, line: string) => runHere([tool, ...argsOf(line)]);
const java = (tool: string, line: string) => runJava(CLASSES[tool], argsOf(line));

/** Kafka's tools print ACLs, quotas and partitions in the order of a HashMap. The first ACL added has a blank before it. */
const unordered = (text: string) =>
  text
    .split("\n")
    .map((line) => line.replace(/^ \t/, "\t").replace(/(?<= are ).+/, (list) => list.split(", ").sort().join(", ")))
    .sort();

/** Runs both tools. So that each can make its own change, TWIN stands for "java" in one and "wire" in the other. */
async function same(tool: string, line: string) {
  const expected = await java(tool, line.replaceAll("TWIN", "java"));
  const result = await ours(tool, line.replaceAll("TWIN", "wire"));
  const stdout = line.includes("TWIN") ? expected.stdout.replaceAll("-java", "-wire") : expected.stdout;
  expect([unordered(result.stdout), result.exitCode], `${line}\n${result.stderr}${expected.stderr}`).toEqual([
    unordered(stdout),
    expected.exitCode,
  ]);
  return result;
}

/** Kafka's tool ends before every broker knows of its change. A change of ours waits for that, and comes after it. */
async function sameChange(tool: string, change: string, look: string) {
  expect((await same(tool, change)).exitCode).toBe(0);
  await admin.deleteTopic(await admin.createTopic());
  const { stdout } = await same(tool, look);
  expect(unordered((await java(tool, look.replaceAll("TWIN", "wire"))).stdout)).toEqual(unordered(stdout));
  return stdout;
}

describe("acls", () => {
  test.each([
    "--allow-principal User:a --allow-principal User:b --operation Read --operation DescribeConfigs --topic NAME",
    "--allow-principal User:a --deny-principal User:* --deny-host 10.0.0.1 --deny-host 10.0.0.2 --group NAME",
    "--allow-principal User:a --producer --consumer --topic NAME --group NAME --transactional-id NAME",
    "--allow-principal User:a --consumer --topic NAME --group NAME --resource-pattern-type PREFIXED",
    "--allow-principal User:a --operation CreateTokens --user-principal NAME",
    "--allow-principal User:a --operation Describe --delegation-token NAME",
    "--allow-principal User:a --operation TwoPhaseCommit --transactional-id NAME",
  ])("%s is added, listed and removed", async (flags) => {
    const name = `${uniqueName("acl")}-TWIN`;
    const acl = flags.replaceAll("NAME", name);
    const resources = ["topic", "group", "transactional-id", "user-principal", "delegation-token"];
    const list = `--list --resource-pattern-type any ${resources.map((flag) => `--${flag} ${name}`).join(" ")}`;
    expect(await sameChange("acls", `--add ${acl}`, list)).toContain("principal=User:a");
    expect((await same("acls", `--add ${acl}`)).stdout).toContain("already exists");
    await same("acls", `${list} --principal User:a --principal User:nobody`);
    expect(await sameChange("acls", `--remove --force ${acl}`, list)).toBe("");
  });

  test("a removal says what the principal keeps", async () => {
    const acl = `--allow-principal User:a --topic ${uniqueName("acl")}`;
    await ours("acls", `--add --operation Read ${acl}`);
    expect((await ours("acls", `--remove --force ${acl}`)).stderr).toMatch(/Removed 0.*remain.*operation=READ/s);
    expect((await ours("acls", `--remove --force --operation Read ${acl}`)).stderr).toMatch(/Removed 1 ACL.*\n$/);
  });

  test("the cluster, matching, and removing all of a resource", async () => {
    const [name, user] = [uniqueName("acl"), `User:${uniqueName("user")}-TWIN`];
    const role = `--allow-principal ${user} --producer --idempotent --topic ${name}-TWIN`;
    expect(await sameChange("acls", `--add ${role}`, `--list --principal ${user}`)).toContain("IDEMPOTENT_WRITE");
    await same("acls", `--list --cluster --principal ${user}`);
    await ours("acls", `--add --allow-principal User:p --topic ${name} --resource-pattern-type prefixed`);
    const matching = `--list --topic ${name}-TWIN --resource-pattern-type match`;
    expect(await sameChange("acls", `--remove --force --topic ${name}-TWIN`, matching)).toContain("PREFIXED");
    await sameChange("acls", `--remove --force ${role}`, `--list --principal ${user}`);
    const removed = await ours("acls", `--remove --force --topic ${name} --resource-pattern-type any --json`);
    expect(objectsIn(removed)).toMatchObject([{ resourceName: name, patternType: "prefixed", removed: true }]);
  });

  test.each([
    "--topic t",
    "--group g",
    "--cluster",
    "--transactional-id t",
    "--delegation-token d",
    "--user-principal u",
  ])("%s takes the same operations", async (resource) => {
    const line = `--add --allow-principal User:a --operation Unknown ${resource}`;
    const theirs = /only supports operations \[(.*)\]/.exec((await java("acls", line)).stderr)[1];
    const mine = /takes (.*?)\./.exec((await ours("acls", line)).stderr)[1];
    expect(mine.toUpperCase().replaceAll("-", "_").split(", ").sort()).toEqual(theirs.split(", ").sort());
  });
});

describe("configs", () => {
  test.each([
    ["--topic NAME", "retention.ms=1000,cleanup.policy=[compact,delete]", "retention.ms"],
    [
      "--entity-type groups --entity-name NAME",
      "consumer.session.timeout.ms=50000,share.auto.offset.reset=earliest",
      "",
    ],
    ["--client-metrics NAME", "interval.ms=60000,metrics=[a.b,c.d]", "metrics"],
    ["--user NAME", "producer_byte_rate=104857600,request_percentage=12.5", "request_percentage"],
    ["--client NAME", "consumer_byte_rate=1024", "consumer_byte_rate"],
    ["--user NAME --client NAME-c", "consumer_byte_rate=1024", ""],
    ["--user NAME --client-defaults", "consumer_byte_rate=2048", "consumer_byte_rate"],
    ["--entity-type users --entity-default --entity-type clients --entity-name NAME", "producer_byte_rate=1e7", ""],
    ["--user NAME", "SCRAM-SHA-256=[iterations=8192,password=a,b=c]", "SCRAM-SHA-256"],
  ])("%s: %s", async (flags, added, deleted) => {
    const name = uniqueName("config");
    const entity = flags.replaceAll("NAME", `${name}-TWIN`);
    if (flags.includes("--topic"))
      for (const twin of ["java", "wire"]) await admin.createTopic({ name: `${name}-${twin}` });
    const look = `--describe ${entity}`;
    await same("configs", look);
    expect(await sameChange("configs", `--alter ${entity} --add-config ${added}`, look)).toContain(added.split("=")[0]);
    await same("configs", `${look} --all`);
    if (!deleted) return;
    expect(await sameChange("configs", `--alter ${entity} --delete-config ${deleted}`, look)).not.toContain(
      `${deleted}=`,
    );
  });

  test.each([
    ["--broker 1", "log.cleaner.backoff.ms", 15001],
    ["--broker-logger 1", "org.apache.kafka.server.logger.LoggingController", "FATAL"],
    ["--ip 192.0.2.1", "connection_creation_rate", 50],
  ])("%s", async (entity, key, value) => {
    const look = `--describe ${entity}`;
    const alter = `--alter ${entity} --add-config ${key}=${value}`;
    expect((await ours("configs", alter)).exitCode).toBe(0);
    expect((await same("configs", look)).stdout).toContain(`${key}=${value}`);
    await same("configs", `${look} --all`);
    await same("configs", alter);
    expect((await ours("configs", `--alter ${entity} --delete-config ${key}`)).exitCode).toBe(0);
    expect((await same("configs", look)).stdout).not.toContain(`${key}=${value}`);
  });

  test.each([
    "topics",
    "brokers",
    "groups",
    "client-metrics",
    "users",
    "clients",
    "ips",
    "users --entity-type clients",
  ])("every entity of %s", async (type) => void (await same("configs", `--describe --entity-type ${type}`)));

  test("a password from a file is stored, and never printed", async () => {
    const user = uniqueName("scram");
    const file = tempFile(
      "\uFEFFSCRAM-SHA-512=password=hunter2\r\nSCRAM-SHA-256=[iterations=5000,password=hunter2]\r\n",
    );
    const result = await ours("configs", `--alter --user ${user} --add-config-file ${file} --json`);
    expect([result.exitCode, JSON.stringify(result)]).toEqual([0, expect.not.stringContaining("hunter2")]);
    await using client = new AdminClient({ "bootstrap.servers": cluster.bootstrapServers });
    const [{ credentials }] = await client.describeUserScramCredentials([user]);
    expect(credentials.map(({ iterations }) => iterations)).toEqual([5000, 4096]);
    expect(objectsIn(await ours("configs", `--describe --user ${user} --json`))).toEqual([
      { entity: { user }, credentials },
    ]);
    await same("configs", `--describe --user ${user}`);
  });

  test.each([
    "--alter --topic __none --add-config retention.ms=1",
    "--alter --broker-logger 1 --add-config no.such.logger=INFO",
    "--alter --user nobody --delete-config producer_byte_rate",
    "--alter --user nobody --add-config SCRAM-SHA-256=[iterations=10,password=hunter2]",
  ])("%s fails", async (line) => {
    expect(await same("configs", line)).toMatchObject({ exitCode: 1, stderr: expect.not.stringContaining("hunter2") });
  });
});

test("delete-records prints the same, and fails if a partition did", async () => {
  const name = uniqueName("delete");
  const run = async (tool: typeof ours, twin: string, flags = "") => {
    const topic = await fillTopic(admin, `${name}-${twin}`);
    const partitions = [4, -1, 7].map((offset, partition) => ({ topic, partition, offset }));
    return tool("delete-records", `--offset-json-file ${tempFile(JSON.stringify({ partitions }))}${flags}`);
  };
  const [expected, result] = [await run(java, "java"), await run(ours, "wire")];
  expect(unordered(result.stdout)).toEqual(unordered(expected.stdout.replaceAll("-java", "-wire")));
  expect([result.exitCode, result.stderr]).toEqual([1, expect.stringContaining("OFFSET_OUT_OF_RANGE")]);
  const rows = objectsIn(await run(ours, "json", " --json"));
  expect(rows.map(({ lowWatermark, error }) => lowWatermark ?? error.code)).toEqual(["4", "5", "OFFSET_OUT_OF_RANGE"]);
});

test("the examples in docs/configs-command.md print what it shows", async () => {
  const topic = await admin.createTopic();
  const page = readFileSync(new URL("../../docs/configs-command.md", import.meta.url), "utf8").replaceAll(
    "orders",
    topic,
  );
  const examples = [...page.matchAll(/^\$ kafka-wire (\S+) --bootstrap-server \S+ (.*)\n([^$`]*)/gm)];
  expect(examples).toHaveLength(3);
  for (const [, tool, line, output] of examples) expect((await ours(tool, line)).stdout).toBe(output);
  await admin.produce(topic, 0, Array(1001).fill("v"));
  const file = tempFile(/```json\n(.*)/.exec(page)[1]);
  expect((await ours("delete-records", `--offset-json-file ${file}`)).stdout).toContain("low_watermark: 1000");
});
