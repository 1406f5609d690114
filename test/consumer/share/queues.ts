import { onTestFinished } from "vitest";
import { AdminClient, KafkaShareConsumer } from "../../../src/index.ts";
import { type Admin, silentLogger, type TopicOptions, uniqueName } from "../../support/admin.ts";
import { recordingLogger } from "../../support/consumers.ts";

export const WAIT = { timeout: 50_000, interval: 20 };
/** No lock runs out before `WAIT` does, so a record that comes again was released. */
export const LONG_LOCKS = { "share.record.lock.duration.ms": 60_000 };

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

  /** How many offsets the group has not completed, as the brokers count them. */
  async function lag() {
    await using lister = new AdminClient({ "bootstrap.servers": servers, logger: silentLogger });
    return (await lister.listShareGroupOffsets(groupId)).reduce((sum, each) => sum + Number(each.lag ?? Number.NaN), 0);
  }
  return { topic, groupId, member, lag };
}

/** Such as "a#2", for the second delivery of the value "a". */
export const labelOf = ({ value, deliveryCount }) => `${value}#${deliveryCount}`;
