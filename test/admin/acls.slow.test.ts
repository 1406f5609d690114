import { afterAll, beforeAll, expect, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { failureOf, outcomesOf, testAdmin, toolSays } from "./support.ts";

let cluster;
const connect = () => testAdmin(cluster.bootstrapServers);

beforeAll(async () => {
  cluster = await startCluster({
    properties: {
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "allow.everyone.if.no.acl.found": true,
    },
  });
});
afterAll(() => cluster?.stop());

const ALLOW = { patternType: "literal", host: "*", permissionType: "allow" };
const sorted = (acls) => acls.map((acl) => JSON.stringify(acl, Object.keys(acl).sort())).sort();

/** The rules that `kafka-acls --list` prints, in our words. */
async function javaAcls(principal: string) {
  const word = (constant) => constant.toLowerCase().replaceAll("_", "-");
  const output = await toolSays(cluster, "acls", "--list");
  const acls = output.split("Current ACLs").flatMap((section) => {
    const [, type, resourceName, pattern] = /resourceType=(\w+), name=(.*), patternType=(\w+)/.exec(section) ?? [];
    const rules = section.matchAll(/principal=(.*), host=(.*), operation=(\w+), permissionType=(\w+)/g);
    return [...rules].map(([, principal, host, operation, permission]) => ({
      resourceType: word(type),
      resourceName,
      patternType: word(pattern),
      principal,
      host,
      operation: word(operation),
      permissionType: word(permission),
    }));
  });
  return acls.filter((acl) => acl.principal === principal);
}

test("every kind of rule is created, described and deleted as kafka-acls sees it", async () => {
  const admin = connect();
  const principal = "User:every";
  const operations = [
    ...["all", "read", "write", "create", "delete", "alter", "describe", "cluster-action", "describe-configs"],
    ...["alter-configs", "idempotent-write", "create-tokens", "describe-tokens", "two-phase-commit"],
  ];
  const given = [
    // Each has a name of its own, so that two codes cannot be swapped unseen.
    ...operations.map((operation) => ({ resourceType: "topic", resourceName: operation, operation, principal })),
    ...["group", "transactional-id", "delegation-token", "user"].map((resourceType) => ({
      resourceType,
      resourceName: resourceType,
      patternType: "prefixed",
      operation: "describe",
      principal,
      host: "192.0.2.1",
      permissionType: "deny",
    })),
  ];
  const acls = given.map((acl) => ({ ...ALLOW, ...acl }));
  expect(await admin.createAcls(given)).toEqual(acls);
  expect(await admin.createAcls(given.slice(0, 1))).toEqual(acls.slice(0, 1));
  expect(sorted(await javaAcls(principal))).toEqual(sorted(acls));
  expect(sorted(await admin.describeAcls({ principal }))).toEqual(sorted(acls));

  const [denied, none, one] = await admin.deleteAcls([
    { principal, permissionType: "deny" },
    { principal: "User:none" },
    acls[0],
  ]);
  expect([sorted(denied), none, one]).toEqual([sorted(acls.slice(operations.length)), [], [acls[0]]]);
  expect(sorted(await javaAcls(principal))).toEqual(sorted(acls.slice(1, operations.length)));
});

test("filters find what kafka-acls has added", async () => {
  const admin = connect();
  const principal = "User:filtered";
  const add = ["--add", "--allow-principal", principal, "--operation", "Read"];
  await toolSays(cluster, "acls", ...add, "--topic", "sales-", "--resource-pattern-type", "prefixed");
  await admin.createAcls(
    ["sales-eu", "stock"].map((resourceName) => ({
      resourceType: "topic",
      resourceName,
      principal,
      operation: "write",
    })),
  );
  const names = async (filter) =>
    (await admin.describeAcls({ principal, ...filter })).map((acl) => acl.resourceName).sort();
  expect(await names({ resourceName: "sales-eu" })).toEqual(["sales-eu"]);
  expect(await names({ resourceName: "sales-eu", patternType: "match" })).toEqual(["sales-", "sales-eu"]);
  expect(await names({ patternType: "prefixed", operation: "read" })).toEqual(["sales-"]);
  expect(await names({ resourceType: "group" })).toEqual([]);
});

test("a rule that the broker refuses fails alone", async () => {
  const good = { ...ALLOW, resourceType: "topic", resourceName: "alone", principal: "User:alone", operation: "read" };
  const creating = connect().createAcls([{ ...good, resourceType: "cluster" }, good]);
  expect(await outcomesOf(creating)).toEqual(["INVALID_REQUEST", good]);
  expect((await failureOf(creating)).message).toContain("kafka-cluster");
});

test("what is forbidden fails by name, beside what is not", async () => {
  const admin = connect();
  await admin.createTopics([{ name: "open" }, { name: "closed" }]);
  const [open, closed] = ["open", "closed"].map((topic) => ({ topic, partition: 0 }));
  for (const groupId of ["open", "closed"]) await admin.alterConsumerGroupOffsets(groupId, [{ ...open, offset: 0 }]);
  const deny = { resourceName: "closed", principal: "User:ANONYMOUS", operation: "all", permissionType: "deny" };
  await admin.createAcls(["topic", "group"].map((resourceType) => ({ resourceType, ...deny })));

  const names = ["closed", "open"];
  const both = (fields) => [closed, open].map((partition) => ({ ...partition, ...fields }));
  const refused = async (code, call) => expect(await outcomesOf(call)).toEqual([code, expect.any(Object)]);
  expect((await admin.listTopics()).map(({ name }) => name)).toEqual(["open"]);
  for (const call of [
    () => admin.describeTopics(names),
    () => admin.createPartitions(names.map((name) => ({ name, partitions: 2 }))),
    () => admin.describeConfigs(names.map((name) => ({ type: "topic", name }))),
    () => admin.incrementalAlterConfigs(names.map((name) => ({ type: "topic", name, set: { "retention.ms": 1 } }))),
    () => admin.listOffsets(both({ timestamp: "latest" })),
    () => admin.deleteRecords(both({ beforeOffset: 0 })),
    () => admin.alterConsumerGroupOffsets("open", both({ offset: 0 })),
    () => admin.listConsumerGroupOffsets("open", { partitions: both({}) }),
    () => admin.deleteConsumerGroupOffsets("open", both({})),
  ])
    await refused("TOPIC_AUTHORIZATION_FAILED", call());
  await refused("GROUP_AUTHORIZATION_FAILED", admin.describeConsumerGroups(names));
  await refused("GROUP_AUTHORIZATION_FAILED", admin.deleteConsumerGroups(names));
});
