import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { testExactlyOnce } from "../consumer/transactions/scenarios.ts";
import { Admin } from "../support/admin.ts";
import { numbered } from "../support/consumers.ts";
import { readInJava, testProducer } from "../support/producers.ts";
import { testTransactions } from "./transaction-scenarios.ts";

// These have the first version of the transaction protocol.
describe.each(["3.9.1", "2.8.2", "2.1.1"])("Kafka %s", (version) => {
  let cluster;
  let admin;

  beforeAll(async () => {
    cluster = await startCluster({ version });
    admin = new Admin(cluster.bootstrapServers);
  });

  afterAll(async () => {
    admin?.close();
    await cluster?.stop();
  });

  test("each codec is taken, and a refused record fails alone", async () => {
    const topic = await admin.createTopic({ configs: { "cleanup.policy": "compact" } });
    const expected = [];
    for (const codec of ["none", "gzip", "snappy", "lz4"]) {
      const values = numbered(1000, codec);
      const records = values.map((value, at) => ({ topic, key: at === 500 ? null : value, value }));
      const producer = testProducer(cluster.bootstrapServers, { "compression.type": codec });
      const { results } = await producer.send(records).catch((error) => error);
      expect(results.flatMap(({ status }, at) => (status === "rejected" ? [at] : []))).toEqual([500]);
      expected.push(...values.toSpliced(500, 1));
    }
    expect(await readInJava(cluster, topic, expected.length)).toEqual(expected);
  });

  test("a producer goes on after the broker has forgotten it along with its records", async () => {
    const topic = await admin.createTopic();
    const producer = testProducer(cluster.bootstrapServers);
    await producer.send({ topic, value: "a" });
    await admin.deleteRecords(topic, 0, 1n);
    expect(await producer.send({ topic, value: "b" })).toMatchObject({ offset: 1n });
  });

  testTransactions(() => ({ cluster, admin }));
  // A group's member can commit in a transaction since Kafka 2.5.
  if (version !== "2.1.1") describe("exactly once", () => testExactlyOnce(() => ({ cluster, admin })));
});
