import { KafkaError } from "../../common/errors.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import { decompress } from "../../compression/index.ts";
import { CODECS, COMPRESSION_MASK } from "./layout.ts";
import type { ConsumerRecord } from "./record.ts";

export interface BatchOptions extends TopicPartition {
  readonly checkCrcs: boolean;
  /** Makes records views of a copy, for a caller that overwrites the record set once it has been read. */
  readonly copyBatches?: boolean;
  readonly maxDecompressedBytes: number;
  /** A subclass of Uint8Array for keys and values in format 2. Converting each afterwards costs as much as decoding. */
  readonly View?: new (
    buffer: ArrayBufferLike,
    byteOffset: number,
    length: number,
  ) => Uint8Array;
}

/** A record batch of any format, whose CRC has been checked. */
export interface Batch {
  /** Where to go on reading. Compaction may have removed the records just before it. */
  readonly nextOffset: bigint;
  readonly leaderEpoch: number | null;
  readonly isControl: boolean;
  /** The producer, if the batch is part of a transaction. */
  readonly transactionalProducerId: bigint | null;
  /** The bytes that its records are views of: its size, or once it is decompressed, the size that it has then. */
  readonly memoryBytes: number;
  /** How many headers the records read so far have. */
  readonly headersRead: number;
  /** Appends records to `out` until it holds `limit`, or fewer if they have many headers. Says whether it is used up. */
  read(out: ConsumerRecord[], limit: number): boolean;
}

export function corrupt(reason: string): KafkaError {
  return new KafkaError("CORRUPT_MESSAGE", reason);
}

export function checkCrc(stored: number, computed: number): void {
  const hex = (crc: number) => (crc >>> 0).toString(16).padStart(8, "0");
  if (stored !== computed) throw corrupt(`its CRC is ${hex(stored)}, and its bytes give ${hex(computed)}`);
}

export function decompressRecords(bytes: Uint8Array, attributes: number, magic: number, maxBytes: number): Uint8Array {
  const id = attributes & COMPRESSION_MASK;
  const type = CODECS[id - 1];
  if (!type) throw new KafkaError("UNSUPPORTED_COMPRESSION_TYPE", `its compression type, ${id}, is unknown`);
  return decompress(type, bytes, { maxBytes, legacyLz4Checksum: magic === 0 });
}
