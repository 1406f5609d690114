import crc32 from "crc-32";
import { crc32c } from "../../compression/crc32c.ts";
import { DEFAULT_MAX_DECOMPRESSED_BYTES } from "../../protocol/records/decode-records.ts";
import * as layout from "../../protocol/records/layout.ts";
import { sequenceAfter } from "./dump.ts";
import type { FileWindow } from "./file-window.ts";

/** A damaged length must not make us load the rest of a segment. */
export const MAX_BATCH_BYTES = DEFAULT_MAX_DECOMPRESSED_BYTES;
/** The smallest batch of formats 0, 1 and 2. */
const MIN_BATCH_BYTES = [26, 34, layout.HEADER_BYTES];
const DELETE_HORIZON = 0x40;
const LEGACY_CRC_AT = 12;
const LEGACY_ATTRIBUTES_AT = 17;
const LEGACY_TIMESTAMP_AT = 18;

export interface StoredBatch {
  readonly position: number;
  /** Valid until the next batch is read. */
  readonly bytes: Buffer;
}

/** Yields the whole batches before byte `end`. If bytes are left over, `onRest` gets their position and the reason. */
export function* batchesIn(
  file: Pick<FileWindow, "read">,
  end: number,
  onRest: (position: number, reason: string, isCut: boolean) => void,
  start = 0,
): Generator<StoredBatch> {
  for (let position = start; position < end; ) {
    const left = end - position;
    if (left <= layout.MAGIC_AT) return onRest(position, "the file ends inside a batch's header", true);
    const header = file.read(position, layout.MAGIC_AT + 1);
    const [size, magic] = [
      layout.LOG_OVERHEAD + header.readInt32BE(layout.LENGTH_AT),
      header.readInt8(layout.MAGIC_AT),
    ];
    const least = MIN_BATCH_BYTES[magic];
    if (header.every((byte) => byte === 0)) return onRest(position, "zeros follow, as in a preallocated file", false);
    if (least === undefined) return onRest(position, `the format (magic) is ${magic}; only 0, 1 and 2 exist`, false);
    if (size < least) return onRest(position, `the size, ${size}, is less than that of any batch`, false);
    if (size > left) return onRest(position, `a batch of ${size} bytes is cut off, or its size is damaged`, true);
    if (size > MAX_BATCH_BYTES)
      return onRest(position, `the size, ${size}, is over the limit of ${MAX_BATCH_BYTES}`, false);
    yield { position, bytes: file.read(position, size) };
    position += size;
  }
}

/** What batches of every format have. */
export function summaryOf(bytes: Buffer) {
  const magic = bytes.readInt8(layout.MAGIC_AT);
  const isLegacy = magic < 2;
  const attributes = isLegacy ? bytes.readInt8(LEGACY_ATTRIBUTES_AT) : bytes.readInt16BE(layout.ATTRIBUTES_AT);
  const codec = attributes & layout.COMPRESSION_MASK;
  const timestampType = attributes & layout.LOG_APPEND_TIME ? "LogAppendTime" : "CreateTime";
  return {
    lastOffset: bytes.readBigInt64BE(0) + BigInt(isLegacy ? 0 : bytes.readInt32BE(layout.LAST_OFFSET_DELTA_AT)),
    timestampType: magic === 0 ? "NoTimestampType" : timestampType,
    maxTimestamp: magic === 0 ? -1n : bytes.readBigInt64BE(isLegacy ? LEGACY_TIMESTAMP_AT : layout.MAX_TIMESTAMP_AT),
    magic,
    compression: codec === 0 ? "none" : (layout.CODECS[codec - 1] ?? `unknown(${codec})`),
    attributes,
  };
}

export function checksumOf(bytes: Buffer): { crc: number; isValid: boolean } {
  const isLegacy = bytes.readInt8(layout.MAGIC_AT) < 2;
  const crc = bytes.readUInt32BE(isLegacy ? LEGACY_CRC_AT : layout.CRC_AT);
  const computed = isLegacy
    ? crc32.buf(bytes.subarray(layout.MAGIC_AT))
    : crc32c(bytes, layout.ATTRIBUTES_AT, bytes.length);
  return { crc, isValid: crc === computed >>> 0 };
}

/** What only format 2 has, in the order in which Kafka's tool prints it. */
export function headerOf(bytes: Buffer) {
  const attributes = bytes.readInt16BE(layout.ATTRIBUTES_AT);
  const [baseOffset, baseSequence] = [bytes.readBigInt64BE(0), bytes.readInt32BE(layout.BASE_SEQUENCE_AT)];
  const delta = bytes.readInt32BE(layout.LAST_OFFSET_DELTA_AT);
  return {
    baseOffset,
    lastOffset: baseOffset + BigInt(delta),
    count: bytes.readInt32BE(layout.COUNT_AT),
    baseSequence,
    lastSequence: sequenceAfter(baseSequence, delta),
    producerId: bytes.readBigInt64BE(layout.PRODUCER_ID_AT),
    producerEpoch: bytes.readInt16BE(layout.PRODUCER_EPOCH_AT),
    partitionLeaderEpoch: bytes.readInt32BE(layout.LEADER_EPOCH_AT),
    isTransactional: (attributes & layout.TRANSACTIONAL) !== 0,
    isControl: (attributes & layout.CONTROL) !== 0,
    deleteHorizonMs: attributes & DELETE_HORIZON ? bytes.readBigInt64BE(layout.BASE_TIMESTAMP_AT) : null,
  };
}

export type BatchHeader = ReturnType<typeof headerOf>;
