import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { parseAddConfig } from "../../src/cli/configs/changes.ts";
import { entitiesOf } from "../../src/cli/configs/entities.ts";
import { FLAGS } from "../../src/cli/configs/flags.ts";
import { parseCredential } from "../../src/cli/configs/quotas.ts";
import { parseFlags } from "../../src/cli/flags.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { kafkaErrorOf, SEEDED } from "../support/properties.ts";
import { objectsIn, runHere } from "./in-process.ts";
import { tempFile } from "./tool-file.ts";

afterEach(() => void vi.unstubAllEnvs());

/** Runs commands against an in-memory Kafka, whose address comes from the environment. */
async function toolsOn(kafka: InMemoryKafka) {
  vi.stubEnv("KAFKA_BOOTSTRAP_SERVERS", await kafka.listen());
  return (line: string) => runHere(line.split(" "));
}

test.each([
  ["configs --describe", "Give --entity-type"],
  ["configs --describe --entity-type topic", "Did you mean topics?"],
  ["configs --describe --topic a --entity-type users", "not both"],
  ["configs --describe --topic a --user b", "Only users and clients"],
  ["configs --describe --entity-type topics --entity-default", "no --entity-default for topics"],
  ["configs --describe --broker one", "A broker's id takes a whole number"],
  ["configs --describe --topic a --add-config a=b", "only with --alter"],
  ["configs --describe --topic a --bootstrap-controller a:1", "--bootstrap-controller is not supported"],
  ["configs --alter --entity-type users --entity-name= --add-config producer_byte_rate=1", "or --entity-default"],
  ["configs --alter --topic a", "--alter needs --add-config"],
  ["configs --alter --topic a --add-config cleanup.policy=compact,delete", "Item 2 of --add-config"],
  ["configs --alter --broker 1 --add-config ssl.key.password=a,hunter2", "in brackets"],
  ["configs --alter --topic a --delete-config a=hunter2", "no values"],
  ["configs --alter --user a --add-config producer_byte_rates=1", 'Did you mean "producer_byte_rate"?'],
  ["configs --alter --user a --add-config producer_byte_rate=1MB", "no unit"],
  ["configs --alter --user a --add-config SCRAM-SHA-256=[hunter2]", "Write SCRAM-SHA-256=[password="],
  ["configs --alter --user a --add-config SCRAM-SHA-256=[password=hunter2,iterations=8192]", "in that order"],
  ["configs --alter --user a --add-config SCRAM-SHA-256=password=a,hunter2=b", "a command of their own"],
  ["configs --alter --user-defaults --add-config SCRAM-SHA-256=[password=hunter2]", "one named user"],
  ["acls --topic a", "Give one of --list, --add, --remove"],
  ["acls --add --topic a", "--add needs --allow-principal or --deny-principal"],
  ["acls --add --allow-principal User:a", "Give a resource"],
  ["acls --add --allow-principal alice --topic a", "such as User:alice"],
  ["acls --add --deny-principal user:alice --topic a", "would match no user. Write User:alice"],
  ["acls --add --allow-principal User:a --group g --operation Write", "For a group, --operation takes all, read"],
  ["acls --add --allow-principal User:a --topic a --resource-pattern-type match", "only finds ACLs"],
  ["acls --add --allow-principal User:a --cluster --resource-pattern-type prefixed", "a command of its own"],
  ["acls --add --allow-principal User:a --topic a --consumer", "--consumer needs --group"],
  ["acls --remove --force --topic a --operation Read", "--operation needs --allow-principal"],
  ["acls --remove --force --topic a --allow-host 10.0.0.1", "--allow-host needs --allow-principal"],
  ["acls --remove --force --topic a --principal User:a", "only with --list"],
  ["acls --remove --force --topic=", "--topic is empty"],
  ["acls --remove --topic a", "Add --force"],
  ["delete-records --json", "needs --offset-json-file"],
])("%s is refused before it connects", async (line, reason) => {
  await using kafka = new InMemoryKafka();
  const result = await (await toolsOn(kafka))(line);
  expect(result).toEqual({ stdout: "", stderr: expect.stringContaining(reason), exitCode: 1 });
  expect(result.stderr).not.toContain("hunter2");
});

test.each([
  ["--entity-type users --entity-default --entity-type clients --entity-name c", [null, "c"]],
  ["--entity-type users --entity-type clients --entity-name u --entity-default", ["u", null]],
  ["--entity-type users --entity-default --entity-type clients --entity-default", [null, null]],
  ["--entity-type users --entity-name u --entity-type clients", ["u", undefined]],
])("%s pairs names with types in order", (line, [user, client]) => {
  expect(entitiesOf(parseFlags(line.split(" "), FLAGS))).toEqual([
    { type: "users", name: user },
    { type: "clients", name: client },
  ]);
});

test.each([
  [" a = 1 , b=[x, y] ,c=,", { a: "1", b: "x, y", c: "" }],
  ["match=[client_id=a[0-9],b]", { match: "client_id=a[0-9],b" }],
  ["a=[],b=x[1]", { a: "", b: "x[1]" }],
])("--add-config %j", (text, expected) => {
  expect(parseAddConfig(text)).toEqual(expected);
});

test("a password arrives as it was typed", () => {
  const passwords = fc.string({ unit: fc.constantFrom(..."a1[]=$\"'\\é"), minLength: 1 });
  const property = fc.property(passwords, passwords, (first, second) => {
    const password = `${first}x,${second}`;
    const { K } = parseAddConfig(`K=[iterations=5000,password=${password}]`);
    expect(parseCredential("K", K)).toEqual({ iterations: 5000, password });
  });
  fc.assert(property, SEEDED);
});

test("any --add-config is taken, or refused with a usage error", () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."ab=,[] \n") }), (text) => {
    expect([undefined, "INVALID_ARGUMENT"]).toContain(kafkaErrorOf(() => parseAddConfig(text))?.code);
  });
  fc.assert(property, SEEDED);
});

test("a topic's configs are set from a file, shown and deleted", async () => {
  await using kafka = new InMemoryKafka({ topics: { orders: 1 } });
  const run = await toolsOn(kafka);
  const file = tempFile("\uFEFF# ours\r\nretention.ms = 1000\r\n\r\ncleanup.policy=compact,delete\r\n");
  expect((await run(`configs --alter --topic orders --add-config-file ${file}`)).stdout).toBe(
    "Completed updating config for topic orders.\n",
  );
  await run("configs --alter --topic orders --delete-config retention.ms");
  const [{ configs }] = objectsIn(await run("configs --describe --topic orders --json"));
  expect(configs).toEqual({ "cleanup.policy": expect.objectContaining({ value: "compact,delete" }) });
  expect(await run("configs --describe --topic order")).toMatchObject({
    stderr: expect.stringContaining('Did you mean "orders"?'),
    exitCode: 1,
  });
});

test("a misspelled config is named, and one that is not set may still be deleted", async () => {
  await using kafka = new InMemoryKafka({ topics: { orders: 1 } });
  const run = await toolsOn(kafka);
  const alter = (flags: string) => run(`configs --alter --topic orders ${flags}`);
  const hinted = { stdout: "", stderr: expect.stringContaining('Did you mean "retention.ms"?'), exitCode: 1 };
  expect(await alter("--add-config retention.mss=1")).toEqual(hinted);
  await alter("--add-config retention.ms=1");
  expect(await alter("--delete-config retention.mss")).toEqual(hinted);
  expect(await alter("--delete-config retention.ms")).toMatchObject({ stderr: "", exitCode: 0 });
  expect(await alter("--delete-config retention.ms")).toMatchObject({
    stderr: expect.stringContaining("retention.ms is not set"),
    exitCode: 0,
  });
});

test.each([
  [
    { partitions: [{ topic: "orders", partition: 0, offset: -2 }] },
    "partitions[0].offset must be a whole number from -1",
  ],
  [{ version: 2, partitions: [] }, "version must be 1"],
  [
    { partitions: [1, 2].map((offset) => ({ topic: "orders", partition: 0, offset })) },
    "partitions[1] repeats orders-0",
  ],
])("delete-records refuses %j", async (content, reason) => {
  await using kafka = new InMemoryKafka({ topics: { orders: 1 } });
  const result = await (await toolsOn(kafka))(`delete-records --offset-json-file ${tempFile(JSON.stringify(content))}`);
  expect(result).toEqual({ stdout: "", stderr: expect.stringContaining(reason), exitCode: 1 });
});

test("delete-records goes on after a mistyped topic, and suggests the right one", async () => {
  await using kafka = new InMemoryKafka({ topics: { orders: 1 } });
  kafka.write("orders", [{ value: "a" }, { value: "b" }]);
  const file = tempFile(
    JSON.stringify({ partitions: ["Orders", "orders"].map((topic) => ({ topic, partition: 0, offset: "1" })) }),
  );
  const result = await (await toolsOn(kafka))(`delete-records --offset-json-file ${file}`);
  expect([result.stderr, result.exitCode]).toEqual([expect.stringContaining('Did you mean "orders"?'), 1]);
  expect(kafka.records("orders").map(({ offset }) => offset)).toEqual([1n]);
});
