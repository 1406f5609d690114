import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { Admin, uniqueName } from "../support/admin.ts";
import { numbered, pollUntil, take, testConsumer, valuesOf } from "../support/consumers.ts";

describe.each(["3.9.1", "2.8.2", "2.1.1"])("Kafka %s", (version) => {
  let cluster;
  let admin;
  const consumer = (config = {}) => testConsumer(cluster.bootstrapServers, config);

  beforeAll(async () => {
    cluster = await startCluster({ version });
    admin = new Admin(cluster.bootstrapServers);
  });

  afterAll(async () => {
    admin?.close();
    await cluster?.stop();
  });

  test.each(["range", "cooperative-sticky"])(
    "two members under %s share a topic, commit, and are taken over from there",
    async (strategy) => {
      const topic = await admin.createTopic({ partitions: 2 });
      const join = (groupId) => {
        const member = consumer({ "group.id": groupId, "partition.assignment.strategy": strategy });
        member.subscribe(new RegExp(`^${topic}$`));
        return member;
      };
      const groupId = uniqueName("group");
      const members = [join(groupId), join(groupId)];
      await pollUntil(members, () => members.every((member) => member.assignment().length === 1));
      for (const partition of [0, 1])
        await admin.produce(topic, partition, [{ value: `p${partition}`, headers: [["h", "v"]] }]);
      expect(valuesOf(await take(members, 2)).sort()).toEqual(["p0", "p1"]);
      for (const member of members) await member.commitSync();
      for (const member of members) await member.close();

      for (const partition of [0, 1]) await admin.produce(topic, partition, ["later"]);
      const next = join(groupId);
      expect(valuesOf(await take(next, 2))).toEqual(["later", "later"]);
      expect([...members, next].flatMap(({ warnings }) => warnings)).toEqual([]);
    },
  );

  test.each(["gzip", "snappy", "lz4", "zstd"])("%s", async (codec) => {
    const topic = await admin.createTopic({ configs: { "compression.type": codec } });
    await admin.produce(topic, 0, numbered(100));
    const reader = consumer();
    reader.assign([{ topic, partition: 0 }]);
    expect(valuesOf(await take(reader, 100))).toEqual(numbered(100));
  });

  test("lookups, a reset and read_committed", async () => {
    const topic = await admin.createTopic();
    const partition = { topic, partition: 0 };
    await admin.produce(
      topic,
      0,
      numbered(4).map((value, at) => ({ value, timestamp: 1000 * (at + 1) })),
    );
    const transaction = await admin.beginTransaction(topic, 0);
    await transaction.produce(["aborted"]);
    await transaction.end("abort");
    await admin.produce(topic, 0, ["last"]);
    await admin.deleteRecords(topic, 0, 2n);

    const reader = consumer({ "isolation.level": "read_committed" });
    reader.assign([partition]);
    reader.seek(partition, 0);
    expect(valuesOf(await take(reader, 3))).toEqual(["2", "3", "last"]);
    expect(await reader.beginningOffsets([partition])).toMatchObject([{ offset: 2n }]);
    expect(await reader.offsetsForTimes([{ ...partition, timestamp: 3500 }])).toMatchObject([
      { offset: 3n, timestamp: 4000 },
    ]);
  });

  test("group.protocol consumer is refused with what to do", async () => {
    const reader = consumer({ "group.protocol": "consumer" });
    reader.subscribe([await admin.createTopic()]);
    await expect(reader.poll(30_000)).rejects.toMatchObject({
      code: "UNSUPPORTED_VERSION",
      message: expect.stringContaining("needs Kafka 4.0"),
    });
  });

  // Later brokers write format 2 whatever the topic asks for.
  const formats = version.startsWith("2.")
    ? [
        ["0.9.0", "NoTimestampType"],
        ["0.10.0", "CreateTime"],
      ]
    : [];
  for (const [format, timestampType] of formats) {
    test.each(["uncompressed", "gzip", "snappy", "lz4"])(
      `a log in the format of Kafka ${format}, %s, from the middle of a batch`,
      async (codec) => {
        const topic = await admin.createTopic({
          configs: { "message.format.version": format, "compression.type": codec },
        });
        await admin.produce(topic, 0, numbered(5));
        await admin.produce(topic, 0, numbered(5, "", 5));
        const reader = consumer();
        reader.assign([{ topic, partition: 0 }]);
        reader.seek({ topic, partition: 0 }, 3);
        const expected = numbered(7, "", 3).map((value) => ({
          value,
          offset: BigInt(value),
          timestampType,
          leaderEpoch: null,
        }));
        expect(await take(reader, 7)).toMatchObject(expected);
      },
    );
  }
});
