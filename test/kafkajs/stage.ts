import { onTestFinished, vi } from "vitest";
import type * as Kafkajs from "../../src/kafkajs/index.ts";
import { uniqueName } from "../support/admin.ts";

export type Library = typeof Kafkajs;
export type Stage = Awaited<ReturnType<typeof createStage>>;

export const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 50_000, interval: 10 });

/** A new topic and a new group, with what a program needs to use them through either library. */
export async function createStage(library: Library, brokers: string[], partitions = 1) {
  const [topic, groupId] = [uniqueName("kafkajs"), uniqueName("kafkajs")];
  const kafka = new library.Kafka({ brokers, logLevel: library.logLevel.NOTHING, connectionTimeout: 20_000 });
  const admin = kafka.admin();
  const producer = kafka.producer();
  const clients: { disconnect(): Promise<void> }[] = [admin, producer];
  onTestFinished(async () => void (await Promise.all(clients.map((client) => client.disconnect()))));
  await Promise.all([admin.connect(), producer.connect()]);
  // kafkajs's own wait gives up when a broker does not know the topic yet.
  await admin.createTopics({ topics: [{ topic, numPartitions: partitions }], waitForLeaders: false });
  await until(() => admin.fetchTopicOffsets(topic).catch(() => false));
  const lines: string[] = [];

  return {
    library,
    kafka,
    admin,
    topic,
    groupId,
    lines,
    clients,
    print: (...parts: unknown[]) =>
      void lines.push(
        parts
          .map((part) => (typeof part === "object" ? JSON.stringify(part) : part))
          .join(" ")
          .replaceAll(topic, "T"),
      ),
    printed: (line: string, times = 1) => until(() => lines.filter((each) => each === line).length >= times),
    /** One message for each letter, in one batch. */
    write: (letters: Iterable<string>, partition = 0) =>
      producer.send({ topic, messages: [...letters].map((value) => ({ value, partition })) }),
    send: (messages: Kafkajs.Message[]) => producer.send({ topic, messages }),
    async committed(): Promise<string> {
      const [found] = await admin.fetchOffsets({ groupId, topics: [topic] });
      const sorted = found.partitions.toSorted((a, b) => a.partition - b.partition);
      return sorted.map(({ offset, metadata }) => (metadata ? `${offset}:${metadata}` : offset)).join();
    },
    /** A member of the group that has subscribed, and does not run yet. */
    async consumer(config: Partial<Kafkajs.ConsumerConfig> = {}, fromBeginning = true, through = kafka) {
      const consumer = through.consumer({ groupId, heartbeatInterval: 50, maxWaitTimeInMs: 50, ...config });
      clients.push(consumer);
      await consumer.connect();
      await consumer.subscribe({ topics: [topic], fromBeginning });
      return consumer;
    },
  };
}
