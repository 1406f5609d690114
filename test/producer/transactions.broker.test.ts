import { expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { PROTOCOLS, sharedBroker, take } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { testTransactions } from "./transaction-scenarios.ts";

const broker = sharedBroker();

testTransactions(() => broker, [...PROTOCOLS]);

test.each(PROTOCOLS)(
  "a member that has left its %s group cannot send offsets, and KIP-890 is in use",
  async (protocol) => {
    const topic = await broker.admin.createTopic();
    await broker.admin.produce(topic, 0, ["a"]);
    const consumer = broker.consumer({ "group.protocol": protocol, "enable.auto.commit": false });
    consumer.subscribe([topic]);
    await take(consumer, 1);
    const stale = consumer.groupMetadata();
    await consumer.close();

    const producer = testProducer(broker.cluster.bootstrapServers, { "transactional.id": uniqueName("writer") });
    await producer.initTransactions();
    producer.beginTransaction();
    await producer.send({ topic, value: "b" });
    await expect(producer.sendOffsetsToTransaction([{ topic, partition: 0, offset: 1 }], stale)).rejects.toMatchObject({
      code: "UNKNOWN_MEMBER_ID",
    });
    await expect(producer.commitTransaction()).rejects.toThrow(/call abortTransaction/);
    await producer.abortTransaction();
    expect(Object.keys(producer.metrics().requests).filter((api) => api.startsWith("Add"))).toEqual([]);
  },
);
