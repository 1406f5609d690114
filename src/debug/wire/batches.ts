import { viewOf } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { FIXED } from "../../protocol/headers.ts";
import { Reader } from "../../protocol/reader.ts";
import { DEFAULT_MAX_DECOMPRESSED_BYTES } from "../../protocol/records/decode-records.ts";
import {
  ATTRIBUTES_AT,
  CODECS,
  COMPRESSION_MASK,
  CONTROL,
  COUNT_AT,
  HEADER_BYTES,
  LENGTH_AT,
  LOG_OVERHEAD,
  MAGIC_AT,
  TRANSACTIONAL,
} from "../../protocol/records/layout.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { RecordSet } from "../../protocol/records/record-set.ts";
import { struct } from "../../protocol/struct.ts";
import { int8, int16, int32, int64 } from "../../protocol/types.ts";
import { type Frame, requestOf, responseOf } from "./frame.ts";

/** The batch header of message format 2, with field names. The consumer reads the same header by byte position. */
export const batchHeader = struct({
  baseOffset: int64,
  batchLength: int32,
  partitionLeaderEpoch: int32,
  magic: int8,
  crc: int32,
  attributes: int16,
  lastOffsetDelta: int32,
  baseTimestamp: int64,
  maxTimestamp: int64,
  producerId: int64,
  producerEpoch: int16,
  baseSequence: int32,
  recordsCount: int32,
});

/** Formats 0 and 1 have their attributes right after the magic. */
export const LEGACY_ATTRIBUTES_AT = MAGIC_AT + 1;

/** The partitions of a Produce request, or of a Fetch or ShareFetch response. */
export function recordHoldersOf(frame: Frame): { records: Uint8Array | null }[] {
  return (
    requestOf("Produce", frame)?.topicData.flatMap(({ partitionData }) => partitionData) ??
    responseOf("Fetch", frame)?.responses.flatMap(({ partitions }) => partitions) ??
    responseOf("ShareFetch", frame)?.responses.flatMap(({ partitions }) => partitions) ??
    []
  );
}

/** Splits a record set into batches. The last piece may be a truncated batch, or all bytes after an invalid length. */
export function* splitBatches(records: Uint8Array | null): Generator<Uint8Array> {
  for (let at = 0; records && at < records.length; ) {
    const length = records.length - at < LOG_OVERHEAD ? 0 : viewOf(records).getInt32(at + LENGTH_AT);
    const end = length > 0 ? at + LOG_OVERHEAD + length : records.length;
    yield records.subarray(at, end);
    at = end;
  }
}

export function isCutOff(batch: Uint8Array): boolean {
  return batch.length < LOG_OVERHEAD || LOG_OVERHEAD + viewOf(batch).getInt32(LENGTH_AT) > batch.length;
}

export function isFormat2(batch: Uint8Array): boolean {
  return batch.length >= HEADER_BYTES && batch[MAGIC_AT] === 2;
}

export function isTransactional(batch: Uint8Array): boolean {
  return isFormat2(batch) && (viewOf(batch).getInt16(ATTRIBUTES_AT) & TRANSACTIONAL) !== 0;
}

/** Formats 0 and 1 have no count, so a compressed message of theirs is decompressed. */
export function countRecords(batch: Uint8Array): number {
  if (isCutOff(batch)) return 0;
  if (isFormat2(batch)) return Math.max(0, viewOf(batch).getInt32(COUNT_AT));
  return (batch[LEGACY_ATTRIBUTES_AT] ?? 0) & COMPRESSION_MASK ? readBatch(batch, Infinity).records.length : 1;
}

/** The offset after the last whole batch, from the headers alone. Undefined if there is none. */
export function nextOffsetOf(records: Uint8Array | null): bigint | undefined {
  let last: Uint8Array | undefined;
  for (const batch of splitBatches(records)) if (!isCutOff(batch)) last = batch;
  if (!last) return undefined;
  return viewOf(last).getBigInt64(0) + BigInt(isFormat2(last) ? headerOf(last).lastOffsetDelta : 0) + 1n;
}

/** Who wrote the first batch. Undefined for formats 0 and 1. */
export function producerOf(
  records: Uint8Array | null | undefined,
): { producerId: bigint; producerEpoch: number } | undefined {
  return records && isFormat2(records) ? headerOf(records) : undefined;
}

function headerOf(batch: Uint8Array) {
  return batchHeader.read(new Reader(batch, "batch"), FIXED);
}

export function recordSetOf(bytes: Uint8Array, checkCrcs = true): RecordSet {
  return new RecordSet(bytes, {
    topic: "",
    partition: -1,
    checkCrcs,
    maxDecompressedBytes: DEFAULT_MAX_DECOMPRESSED_BYTES,
  });
}

/**
 * Reads any batch, even a control batch. On an error, it returns the records read so far. With no `limit`, it checks
 * only the CRC.
 */
export function readBatch(bytes: Uint8Array, limit = 0): { records: ConsumerRecord[]; error?: string } {
  const records: ConsumerRecord[] = [];
  try {
    const batch = recordSetOf(bytes).next();
    if (limit > 0) batch?.read(records, limit);
    return { records };
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return { records, error: error.message };
  }
}

export interface BatchDescription extends Record<string, unknown> {
  readonly records?: ConsumerRecord[];
}

/** A batch for display: its header fields and its records. */
export function describeBatch(bytes: Uint8Array): BatchDescription {
  if (isCutOff(bytes)) return { cutOffAfter: bytes.length };
  const { records, error } = readBatch(bytes, Infinity);
  const compressionOf = (attributes: number) => CODECS[(attributes & COMPRESSION_MASK) - 1] ?? "none";
  const contents = {
    records,
    ...(error !== undefined && { error }),
  };
  if (!isFormat2(bytes)) {
    return { magic: bytes[MAGIC_AT], compression: compressionOf(bytes[LEGACY_ATTRIBUTES_AT] ?? 0), ...contents };
  }
  const { baseOffset, partitionLeaderEpoch, attributes, producerId, producerEpoch, baseSequence } = headerOf(bytes);
  const marker = attributes & CONTROL ? (["abort", "commit"][records[0]?.key?.[3] ?? -1] ?? "control") : undefined;
  return {
    baseOffset,
    partitionLeaderEpoch,
    compression: compressionOf(attributes),
    ...(producerId >= 0n && { producerId, producerEpoch, baseSequence }),
    ...(attributes & TRANSACTIONAL && { isTransactional: true }),
    ...(marker ? { marker } : contents),
  };
}
