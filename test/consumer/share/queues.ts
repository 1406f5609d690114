import { onTestFinished } from "vitest";
import { AdminClient, KafkaShareConsumer } from "../../../src/index.ts";
import { type Admin, silentLogger, type TopicOptions, uniqueName } from "../../support/admin.ts";
import { recordingLogger } from "../../support/consumers.ts";

export const WAIT = { timeout: 50_000, interval: 20 };

/** A new topic, and a new share group that reads it from the beginning. */
export async function newQueue(servers: string, admin: Admin, options: TopicOptions = {}, groupConfigs = {}) {
  const [topic, groupId] = [await admin.createTopic(options), uniqueName("share")];
  await using client = new AdminClient({ "bootstrap.servers": servers, logger: silentLogger });
  const set = { "share.auto.offset.reset": "earliest", ...groupConfigs };
  await client.incrementalAlterConfigs([{ type: "group", name: groupId, set }]);

  /** A subscribed consumer of strings, with short waits. It closes with the test. */
  function member(config: Record<string, unknown> = {}) {
    const logger = recordingLogger();
    const consumer = new KafkaShareConsumer({
      "bootstrap.servers": servers,
      "group.id": groupId,
      "value.deserializer": "string",
      "fetch.max.wait.ms": 100,
      "retry.backoff.ms": 20,
      logger,
      ...config,
    });
    onTestFinished(() => consumer.close(5000));
    consumer.subscribe([topic]);
    return Object.assign(consumer, { warnings: logger.warnings });
  }
  return { topic, groupId, member };
}

/** Such as "a#2", for the second delivery of the value "a". */
export const labelOf = ({ value, deliveryCount }) => `${value}#${deliveryCount}`;
