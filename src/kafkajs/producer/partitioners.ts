import { encodeUtf8, isBytes } from "../../common/bytes.ts";
import { kafkajsLegacyMurmur2, murmur2 } from "../../producer/murmur2.ts";
import type { PartitionMetadata } from "../partition-metadata.ts";
import type { ICustomPartitioner } from "./types.ts";

/** @internal Places a key by its hash, and spreads messages with no key over the partitions that have a leader, in turn. */
export class KeyPartitioner {
  readonly #hash: (key: Uint8Array) => number;
  readonly #turns = new Map<string, number>();

  constructor(hash: (key: Uint8Array) => number) {
    this.#hash = hash;
  }

  partition(topic: string, key: Uint8Array | null, partitions: readonly PartitionMetadata[]): number {
    const count = partitions.length;
    if (key !== null) return (this.#hash(key) & 0x7fffffff) % count;
    // A random start, so that short-lived producers do not all write to one partition.
    let turn = this.#turns.get(topic) ?? Math.floor(Math.random() * count);
    for (let tried = 0; tried < count; tried++) {
      turn = (turn + 1) % count;
      if ((partitions[turn] as PartitionMetadata).leader >= 0) break;
    }
    this.#turns.set(topic, turn);
    return (partitions[turn] as PartitionMetadata).partitionId;
  }
}

function byHash(hash: (key: Uint8Array) => number): ICustomPartitioner {
  return () => {
    const partitioner = new KeyPartitioner(hash);
    return ({ topic, partitionMetadata, message: { key = null, partition } }) => {
      const bytes = key === null || isBytes(key) ? key : encodeUtf8(String(key));
      return partition ?? partitioner.partition(topic, bytes, partitionMetadata);
    };
  };
}

const DefaultPartitioner = byHash(murmur2);
const LegacyPartitioner = byHash(kafkajsLegacyMurmur2);

export const Partitioners: {
  /** Places a key where the Java client does. */
  DefaultPartitioner: ICustomPartitioner;
  /** Places a key where kafkajs 1.x did. */
  LegacyPartitioner: ICustomPartitioner;
  /** The old name of `DefaultPartitioner`. */
  JavaCompatiblePartitioner: ICustomPartitioner;
} = { DefaultPartitioner, LegacyPartitioner, JavaCompatiblePartitioner: DefaultPartitioner };

/** @internal The same choices as one of `Partitioners`, made from a key that is encoded already. */
export function keyPartitionerFor(create: ICustomPartitioner): KeyPartitioner | undefined {
  if (create === DefaultPartitioner) return new KeyPartitioner(murmur2);
  return create === LegacyPartitioner ? new KeyPartitioner(kafkajsLegacyMurmur2) : undefined;
}
