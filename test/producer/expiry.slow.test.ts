import { expect, onTestFinished, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import { Admin } from "../support/admin.ts";
import { take, testConsumer } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

const properties = {
  "transactional.id.expiration.ms": 3000,
  "transaction.remove.expired.transaction.cleanup.interval.ms": 500,
  "transaction.state.log.num.partitions": 1,
};

// One of each transaction version.
test.each([LATEST, "3.9.1"])("an expired transactional id is named, and the cure works (%s)", async (version) => {
  const cluster = await startCluster({ version, properties });
  const admin = new Admin(cluster.bootstrapServers);
  onTestFinished(async () => {
    admin.close();
    await cluster.stop();
  });
  const topic = await admin.createTopic();
  async function started() {
    const producer = testProducer(cluster.bootstrapServers, { "transactional.id": "billing" });
    await producer.initTransactions();
    return producer;
  }
  async function transact(producer) {
    producer.beginTransaction();
    await producer.send({ topic, value: "a" });
    await producer.commitTransaction();
  }
  const idle = await started();
  await transact(idle);

  // The coordinator writes a tombstone for an id that has expired.
  const states = testConsumer(cluster.bootstrapServers);
  states.assign([{ topic: "__transaction_state", partition: 0 }]);
  for (let hasExpired = false; !hasExpired; ) hasExpired = (await take(states, 1)).some(({ value }) => value === null);

  const expired = {
    code: "INVALID_PRODUCER_ID_MAPPING",
    retriable: false,
    message: expect.stringMatching(/transactional\.id\.expiration\.ms.*create a new one/),
  };
  await expect(transact(idle)).rejects.toMatchObject(expired);
  await expect(idle.abortTransaction()).rejects.toMatchObject(expired);
  await idle.close();
  await transact(await started());
});
