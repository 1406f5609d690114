import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { KafkaConsumer } from "../src/index.ts";
import type { TopicOptions } from "../test/support/admin.ts";
import type { Broker } from "./broker.ts";
import { java } from "./native.ts";
import { whole } from "./report.ts";
import { valuesFile } from "./values.ts";

export const PARTITIONS = 6;

interface Contents {
  valueBytes: number;
  records: number;
  partitions?: number;
  /** For the Java producer. */
  settings?: Record<string, string>;
}

/** A topic that the Java producer has filled. It is named for its contents, so that a later race finds it again. */
export async function filledTopic(broker: Broker, contents: Contents): Promise<string> {
  const { valueBytes, records, partitions = PARTITIONS, settings = {} } = contents;
  const name = [`${records}x${valueBytes}B`, `${partitions}p`, ...Object.entries(settings).flat()].join("-");
  try {
    await broker.admin.createTopic({ name, partitions });
  } catch (error) {
    if (error.code !== "TOPIC_ALREADY_EXISTS") throw error;
    if ((await countRecords(broker, name, partitions)) === records) return name;
    // An earlier run was interrupted.
    await broker.admin.deleteTopic(name);
    return filledTopic(broker, contents);
  }
  const startedAt = performance.now();
  const pairs = Object.entries({ "bootstrap.servers": broker.cluster.bootstrapServers, ...settings });
  const [program, ...flags] = await java("Fill");
  const args = [name, valuesFile(valueBytes), `${records}`, `${partitions}`, ...pairs.map((pair) => pair.join("="))];
  await promisify(execFile)(program, [...flags, ...args]);
  // Or else the system would write it to disk during somebody's turn.
  await promisify(execFile)("sync");
  console.error(`Filled ${name} in ${whole((performance.now() - startedAt) / 1000)} s`);
  return name;
}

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
