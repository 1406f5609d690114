import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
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

/** The bytes of a topic's batches, which the broker stores as they came. */
export function sizeOfLog({ logDirectory }: Broker, topic: string): number {
  return partitionsOf(topic, PARTITIONS)
    .map(({ partition }) => join(logDirectory, `${topic}-${partition}`))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .reduce((sum, file) => sum + (file.endsWith(".log") ? statSync(file).size : 0), 0);
}

export const partitionsOf = (topic: string, count: number) =>
  Array.from({ length: count }, (_, partition) => ({ topic, partition }));
