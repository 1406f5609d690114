import { expect, test, vi } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { take, testConsumer, valuesOf } from "../support/consumers.ts";
import { readInJava, testProducer } from "../support/producers.ts";

/** What transactions must do on any broker. `target` gives its `cluster` and `admin` once they exist. */
export function testTransactions(target: () => { cluster; admin }, protocols = ["classic"]) {
  async function transactional(config = {}) {
    const settings = { "transactional.id": uniqueName("writer"), ...config };
    const producer = testProducer(target().cluster.bootstrapServers, settings);
    await producer.initTransactions();
    return producer;
  }

  async function transact(producer, topic, value, end = "commit") {
    producer.beginTransaction();
    await producer.send({ topic, key: "k", value });
    await producer[`${end}Transaction`]();
  }

  /** Everything that was committed, as shown by a last record after it. */
  async function committedValues(topic) {
    const { cluster, admin } = target();
    await admin.produce(topic, 0, [{ key: "k", value: "end" }]);
    const reader = testConsumer(cluster.bootstrapServers, { "isolation.level": "read_committed" });
    reader.assign([{ topic, partition: 0 }]);
    const values = [];
    while (!values.includes("end")) values.push(...valuesOf(await take(reader, 1)));
    return values.slice(0, -1);
  }

  test("Java, at read_committed, sees the committed transactions and no others", async () => {
    const topic = await target().admin.createTopic();
    const producer = await transactional();
    for (const [at, end] of ["commit", "abort", "abort", "commit", "commit"].entries()) {
      await transact(producer, topic, `${end} ${at}`, end);
    }
    const read = await readInJava(target().cluster, topic, 3, ["--isolation-level", "read_committed"]);
    expect([read, producer.warnings]).toEqual([["commit 0", "commit 3", "commit 4"], []]);
  });

  test.each(protocols)("the offsets of a %s group move with the commit, and not with an abort", async (protocol) => {
    const { cluster, admin } = target();
    const [input, output] = [await admin.createTopic(), await admin.createTopic()];
    await admin.produce(input, 0, ["a", "b"]);
    const consumer = testConsumer(cluster.bootstrapServers, {
      "enable.auto.commit": false,
      "group.protocol": protocol,
    });
    consumer.subscribe([input]);
    await take(consumer, 2);
    const producer = await transactional();
    const partition = { topic: input, partition: 0 };
    let group = consumer.groupMetadata();
    if (cluster.version === "2.1.1") {
      producer.beginTransaction();
      const refused = producer.sendOffsetsToTransaction([{ ...partition, offset: 1n }], group);
      await expect(refused).rejects.toThrow(/Before Kafka 2.5.*only { groupId }/);
      await producer.abortTransaction();
      group = { groupId: group.groupId };
    }
    for (const [end, offset] of [
      ["commit", 1n],
      ["abort", 2n],
    ]) {
      producer.beginTransaction();
      void producer.send({ topic: output, value: end });
      await producer.sendOffsetsToTransaction([{ ...partition, offset }], group);
      await producer[`${end}Transaction`]();
    }
    // Before Kafka 2.5 the lookup cannot wait for the marker.
    await vi.waitFor(async () => expect(await consumer.committed([partition])).toMatchObject([{ offset: 1n }]), 30_000);
    expect(await committedValues(output)).toEqual(["commit"]);
  });

  test.each(["send", "commit"])("a successor fences a producer, whose next %s says so", async (step) => {
    const topic = await target().admin.createTopic();
    const same = { "transactional.id": uniqueName("writer") };
    const zombie = await transactional(same);
    zombie.beginTransaction();
    await zombie.send({ topic, value: "zombie" });
    await transact(await transactional(same), topic, "successor");

    if (step === "send")
      await expect(zombie.send({ topic, value: "late" })).rejects.toMatchObject({ retriable: false });
    await expect(zombie.commitTransaction()).rejects.toMatchObject({ retriable: false });
    await expect(zombie.abortTransaction()).rejects.toMatchObject({
      code: "PRODUCER_FENCED",
      message: expect.stringContaining(same["transactional.id"]),
    });
    expect(await committedValues(topic)).toEqual(["successor"]);
  });

  test("a refused record fails the commit, and after an abort the producer goes on", async () => {
    const topic = await target().admin.createTopic({ configs: { "max.message.bytes": "1000" } });
    const producer = await transactional();
    producer.beginTransaction();
    for (const value of ["before", "x".repeat(2000), "after"]) void producer.send({ topic, value });
    await expect(producer.commitTransaction()).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE", topic });
    await producer.abortTransaction();
    await transact(producer, topic, "next");
    expect(await committedValues(topic)).toEqual(["next"]);
  });

  test("close aborts the open transaction, so that readers are not held up", async () => {
    const topic = await target().admin.createTopic();
    const producer = await transactional({ "transaction.timeout.ms": 600_000 });
    producer.beginTransaction();
    await producer.send({ topic, value: "open" });
    await producer.close();
    expect(await committedValues(topic)).toEqual([]);
  });

  test("a transaction.timeout.ms above the broker's limit is named", async () => {
    await expect(transactional({ "transaction.timeout.ms": 10_000_000 })).rejects.toMatchObject({
      code: "INVALID_TRANSACTION_TIMEOUT",
      message: expect.stringContaining("transaction.max.timeout.ms"),
    });
  });
}
