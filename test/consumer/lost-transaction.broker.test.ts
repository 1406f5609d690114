import { expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { PROTOCOLS, sharedBroker, take } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

const { cluster, admin, consumer } = sharedBroker();

test.each(PROTOCOLS)(
  "a %s member whose records have gone to another cannot commit them in a transaction",
  async (protocol) => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, ["a"]);
    const config = { "group.id": uniqueName("group"), "group.protocol": protocol, "enable.auto.commit": false };
    const [slow, successor] = [consumer({ ...config, "max.poll.interval.ms": 1000 }), consumer(config)];
    slow.subscribe([topic]);
    await take(slow, 1);
    await expect.poll(() => slow.warnings.join(), { timeout: 10_000 }).toContain("Leaving the group");
    successor.subscribe([topic]);
    await take(successor, 1);

    const producer = testProducer(cluster.bootstrapServers, { "transactional.id": uniqueName("copier") });
    await producer.initTransactions();
    producer.beginTransaction();
    const sent = producer.sendOffsetsToTransaction([{ topic, partition: 0, offset: 1 }], slow.groupMetadata());
    await expect(sent).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
    await producer.abortTransaction();

    // Nothing else protects it: offsets that name no member are taken.
    producer.beginTransaction();
    await producer.sendOffsetsToTransaction([{ topic, partition: 0, offset: 1 }], { groupId: config["group.id"] });
    await producer.commitTransaction();
    expect(await successor.committed([{ topic, partition: 0 }])).toMatchObject([{ offset: 1n }]);
  },
);
