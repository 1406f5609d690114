import { KafkaConsumer } from "../src/index.ts";
import type { TopicOptions } from "../test/support/admin.ts";
import type { Broker } from "./broker.ts";

export const PARTITIONS = 6;

/** A new topic, for as long as `use` takes. */
export async function withTopic<T>(broker: Broker, options: TopicOptions, use: (topic: string) => Promise<T>) {
  const topic = await broker.admin.createTopic(options);
  try {
    return await use(topic);
  } finally {
    await broker.admin.deleteTopic(topic);
  }
}

export async function countRecords(broker: Broker, topic: string, partitions: number): Promise<number> {
  const consumer = new KafkaConsumer({ "bootstrap.servers": broker.cluster.bootstrapServers });
  try {
    const ends = await consumer.endOffsets(partitionsOf(topic, partitions));
    return ends.reduce((sum, { offset }) => sum + Number(offset), 0);
  } finally {
    await consumer.close();
  }
}

export const partitionsOf = (topic: string, count: number) =>
  Array.from({ length: count }, (_, partition) => ({ topic, partition }));
