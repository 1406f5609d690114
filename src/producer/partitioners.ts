import crc32 from "crc-32";
import { hasMethods, type Setting } from "../common/config/settings.ts";
import { kafkajsLegacyMurmur2, murmur2 } from "./murmur2.ts";

export interface Partitioner {
  /**
   * A partition below `partitionCount`, or null to have the record spread like one without a key.
   * The bytes are valid only during the call.
   */
  partition(
    record: { readonly topic: string; readonly key: Uint8Array | null; readonly value: Uint8Array | null },
    partitionCount: number,
  ): number | null;
}

function byHash(hashOf: (key: Uint8Array) => number): Partitioner {
  return { partition: ({ key }, count) => (key === null ? null : (hashOf(key) & 0x7fffffff) % count) };
}

/** librdkafka's default. Unlike Java, it does not hash an empty key. */
const byCrc32 = (): Partitioner => ({
  partition: ({ key }, count) => (key?.length ? (crc32.buf(key) >>> 0) % count : null),
});

class RoundRobin implements Partitioner {
  #sent = 0;

  partition(_record: unknown, count: number): number {
    return this.#sent++ % count;
  }
}

function roundRobin(): Partitioner {
  return new RoundRobin();
}

/** Round-robin counts for each topic, and its count must go when the topic is forgotten. */
export function forOneTopic(partitioner: Partitioner): Partitioner {
  return partitioner instanceof RoundRobin ? new RoundRobin() : partitioner;
}

export const byMurmur2: Partitioner = byHash(murmur2);

const named = {
  murmur2: () => byMurmur2,
  crc32: byCrc32,
  "kafkajs-legacy": () => byHash(kafkajsLegacyMurmur2),
  "round-robin": roundRobin,
  murmur2_random: () => byMurmur2,
  consistent_random: byCrc32,
  "org.apache.kafka.clients.producer.internals.DefaultPartitioner": () => byMurmur2,
  "org.apache.kafka.clients.producer.RoundRobinPartitioner": roundRobin,
  "org.apache.kafka.clients.producer.UniformStickyPartitioner": (): Partitioner => ({ partition: () => null }),
};

export type PartitionerName = keyof typeof named;

export const partitionerSetting: Setting<Partitioner> = {
  accepts: '"murmur2", "crc32", "kafkajs-legacy", "round-robin", or an object with the method partition',
  default: byMurmur2,
  parse(value) {
    if (hasMethods<Partitioner>(value, "partition")) return value;
    return Object.hasOwn(named, value as string) ? named[value as PartitionerName]() : undefined;
  },
};
