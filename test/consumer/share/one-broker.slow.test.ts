import { expect, onTestFinished, test } from "vitest";
import { startCluster } from "../../../tools/kafka/index.ts";
import { Admin } from "../../support/admin.ts";
import { pollUntil } from "../../support/consumers.ts";
import { newQueue } from "./queues.ts";

test("one broker with Kafka's defaults cannot create the share state topic, and the consumer says so", async () => {
  const cluster = await startCluster({ properties: { "share.coordinator.state.topic.replication.factor": 3 } });
  const admin = new Admin(cluster.bootstrapServers);
  onTestFinished(async () => {
    admin.close();
    await cluster.stop();
  });
  const { topic, member } = await newQueue(cluster.bootstrapServers, admin);
  await admin.produce(topic, 0, ["a"]);
  const consumer = member();
  expect(await pollUntil(consumer, (records) => records.length > 0 || !consumer.status().healthy)).toEqual([]);
  const advice = expect.stringContaining("this cluster has 1: set the brokers' share.coordinator.state.topic");
  expect([consumer.status(), consumer.warnings]).toMatchObject([{ state: "stalled", reason: advice }, [advice]]);
});
