import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { partitionerSetting } from "../../src/producer/partitioners.ts";
import { runTool, startCluster } from "../../tools/kafka/index.ts";
import { Admin } from "../support/admin.ts";
import { testProducer } from "../support/producers.ts";
import { SEEDED } from "../support/properties.ts";
import { installPeers, requireKcat } from "./members.ts";

let cluster;
let admin;
const kcat = (args: string[], input = "") =>
  execFileSync("kcat", ["-b", cluster.bootstrapServers, "-q", ...args], { input, encoding: "latin1" });

beforeAll(async () => {
  requireKcat();
  installPeers();
  const authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
  cluster = await startCluster({
    properties: { "authorizer.class.name": authorizer, "allow.everyone.if.no.acl.found": true },
  });
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

test("with crc32, keys land where librdkafka puts them", async () => {
  const topic = await admin.createTopic({ partitions: 12 });
  const keys = Array.from({ length: 200 }, (_, at) => `key-${at}`.repeat(1 + (at % 5)));
  kcat(["-P", "-t", topic, "-K", ":"], keys.map((key) => `${key}:v\n`).join(""));
  const theirs = kcat(["-C", "-t", topic, "-e", "-f", "%k %p\n"]).trim().split("\n");
  const producer = testProducer(cluster.bootstrapServers, { "partitioner.class": "crc32" });
  const sent = await producer.send(keys.map((key) => ({ topic, key, value: "v" })));
  expect(sent.map(({ partition }, at) => `${keys[at]} ${partition}`).sort()).toEqual(theirs.sort());
});

test.each(["consistent", "consistent_random", "murmur2", "murmur2_random", "fnv1a", "fnv1a_random"])(
  "partitioner=%s puts keys where librdkafka does",
  async (partitioner) => {
    const topic = await admin.createTopic({ partitions: 7 });
    const keys = Array.from({ length: 100 }, (_, at) => `key-${at}`.repeat(1 + (at % 5)));
    // With -Z, kcat sends an empty key as null.
    if (!partitioner.endsWith("random")) keys.push("");
    kcat(
      ["-P", "-Z", "-t", topic, "-K", ":", "-X", `partitioner=${partitioner}`],
      keys.map((key) => `${key}:v\n`).join(""),
    );
    const theirs = kcat(["-C", "-t", topic, "-e", "-f", "%p:%k\n"]).trim().split("\n");
    const producer = testProducer(cluster.bootstrapServers, { partitioner } as object);
    const sent = await producer.send(keys.map((key) => ({ topic, key: key || null, value: "v" })));
    expect(sent.map(({ partition }, at) => `${partition}:${keys[at]}`).sort()).toEqual(theirs.sort());
  },
);

test.each([
  ["murmur2", "DefaultPartitioner"],
  ["kafkajs-legacy", "LegacyPartitioner"],
])("%s agrees with kafkajs's %s", (ours, theirs) => {
  const partitionOf = createRequire(import.meta.url)("kafkajs").Partitioners[theirs]();
  const partitionMetadata = Array.from({ length: 12 }, (_, partitionId) => ({ partitionId, leader: 1 }));
  fc.assert(
    fc.property(fc.uint8Array({ minLength: 1, maxLength: 40 }), (bytes) => {
      const key = Buffer.from(bytes);
      expect(partitionerSetting.parse(ours).partition({ key }, 12)).toBe(
        partitionOf({ topic: "t", partitionMetadata, message: { key } }),
      );
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test("librdkafka reads repeated and binary headers, and tells null from empty", async () => {
  const topic = await admin.createTopic();
  const headers = [null, "", Uint8Array.of(255, 128)].map((value) => ({ key: "a", value }));
  await testProducer(cluster.bootstrapServers).send([
    { topic, key: "", value: null, headers },
    { topic, key: null, value: "" },
  ]);
  expect(kcat(["-C", "-t", topic, "-e", "-f", "%K %S %h\n"])).toBe("0 -1 a=NULL,a=,a=\xff\x80\n-1 0 \n");
});

test("a topic or a transactional id without an ACL is named at once, and other topics are written to", async () => {
  const [open, closed] = [await admin.createTopic(), await admin.createTopic()];
  const acl = "--add --allow-principal User:ANONYMOUS --operation Describe --transactional-id closed --topic";
  expect((await runTool(cluster, "acls", [...acl.split(" "), closed])).exitCode).toBe(0);

  const producer = testProducer(cluster.bootstrapServers);
  const outcomes = await Promise.allSettled([closed, open].map((topic) => producer.send({ topic, value: "" })));
  expect(outcomes).toMatchObject([
    { reason: { code: "TOPIC_AUTHORIZATION_FAILED", topic: closed, message: expect.stringContaining("ACL") } },
    { value: { topic: open, offset: 0n } },
  ]);
  await expect(
    testProducer(cluster.bootstrapServers, { "transactional.id": "closed" }).initTransactions(),
  ).rejects.toMatchObject({
    code: "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
    message: expect.stringContaining('"closed"'),
  });
});
