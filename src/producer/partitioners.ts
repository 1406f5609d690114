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

/** librdkafka's FNV-1a. Like Sarama, it takes the absolute value of the hash. */
function byFnv1a(): Partitioner {
  const hashOf = (key: Uint8Array) => key.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5 | 0);
  return { partition: ({ key }, count) => (key === null ? null : Math.abs(hashOf(key)) % count) };
}

/** Some of librdkafka's partitioners treat a missing key as an empty one, so such records share one partition. */
function neverSpreading({ partition }: Partitioner): Partitioner {
  const empty = new Uint8Array(0);
  // The CRC-32 of an empty key is 0.
  return { partition: (record, count) => partition(record.key ? record : { ...record, key: empty }, count) ?? 0 };
}

const spreading = (): Partitioner => ({ partition: () => null });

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
  murmur2_consistent: () => neverSpreading(byMurmur2),
  consistent_random: byCrc32,
  consistent: () => neverSpreading(byCrc32()),
  fnv1a_random: byFnv1a,
  fnv1a: () => neverSpreading(byFnv1a()),
  random: spreading,
  "org.apache.kafka.clients.producer.internals.DefaultPartitioner": () => byMurmur2,
  "org.apache.kafka.clients.producer.RoundRobinPartitioner": roundRobin,
  "org.apache.kafka.clients.producer.UniformStickyPartitioner": spreading,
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
