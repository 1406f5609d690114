import crc32 from "crc-32";
import { KafkaError } from "../../common/errors.ts";
import { compressorFor } from "../../compression/compress.ts";
import { crc32c } from "../../compression/crc32c.ts";
import type { CompressionType } from "../../compression/index.ts";
import { decompressRecords } from "../../protocol/records/batch.ts";
import { DEFAULT_MAX_DECOMPRESSED_BYTES } from "../../protocol/records/decode-records.ts";
import {
  ATTRIBUTES_AT,
  CODECS,
  COMPRESSION_MASK,
  CONTROL,
  CRC_AT,
  HEADER_BYTES,
  LENGTH_AT,
  LOG_OVERHEAD,
  MAGIC_AT,
} from "../../protocol/records/layout.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import {
  isCutOff,
  isFormat2,
  LEGACY_ATTRIBUTES_AT,
  readBatch,
  recordHoldersOf,
  recordSetOf,
  splitBatches,
} from "./batches.ts";
import type { Frame } from "./frame.ts";
import { readAgain, sized, withBody } from "./message.ts";
import { blankBody } from "./secrets.ts";

/**
 * The frame's bytes with record keys, values and header values zeroed. A body that cannot be decoded is zeroed whole.
 */
export function redact(frame: Frame): Uint8Array {
  if (!frame.body) return blankBody(frame);
  if (recordHoldersOf(frame).every(({ records }) => !records?.length)) return frame.bytes;
  const copy = { ...frame, ...readAgain(frame, frame.bytes) };
  for (const holder of recordHoldersOf(copy)) holder.records &&= redactSet(holder.records);
  return withBody(copy, copy.body as object);
}

function redactSet(records: Uint8Array, isInner = false): Uint8Array {
  let isAtBoundary = true;
  const pieces = Array.from(splitBatches(records), (piece) => {
    const redacted = redactBatch(Buffer.from(piece), isInner);
    // A truncated or corrupt batch keeps its header. Its length may be wrong, so the next piece is zeroed with its
    // header.
    const header = isAtBoundary ? piece.subarray(0, isFormat2(piece) ? HEADER_BYTES : LEGACY_ATTRIBUTES_AT) : [];
    isAtBoundary = redacted !== undefined;
    return redacted ?? Buffer.concat([Buffer.from(header)], piece.length);
  });
  return Buffer.concat(pieces);
}

function redactBatch(batch: Buffer, isInner: boolean): Buffer | undefined {
  try {
    if (!isCutOff(batch) && readBatch(batch).error === undefined) {
      return isFormat2(batch) ? redactFormat2(batch) : redactLegacy(batch, isInner);
    }
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
  }
  return undefined;
}

function redactFormat2(batch: Buffer): Buffer {
  const attributes = batch.readInt16BE(ATTRIBUTES_AT);
  // A control batch holds no user data, and neither does a batch that compaction has emptied.
  if (attributes & CONTROL || batch.length === HEADER_BYTES) return batch;
  const withRecords = (records: Uint8Array, newAttributes: number) => {
    const made = Buffer.concat([batch.subarray(0, HEADER_BYTES), records]);
    made.writeInt32BE(made.length - LOG_OVERHEAD, LENGTH_AT);
    made.writeInt16BE(newAttributes, ATTRIBUTES_AT);
    return made;
  };
  const stored = batch.subarray(HEADER_BYTES);
  const isCompressed = (attributes & COMPRESSION_MASK) !== 0;
  let redacted = withRecords(isCompressed ? expand(stored, attributes, 2) : stored, attributes & ~COMPRESSION_MASK);
  blankRecords(redacted);
  // A runtime that cannot write zstd leaves the batch uncompressed.
  const compress = isCompressed ? compressorOf(attributes) : undefined;
  if (compress) redacted = withRecords(compress(redacted.subarray(HEADER_BYTES)), attributes);
  redacted.writeInt32BE(crc32c(redacted, ATTRIBUTES_AT, redacted.length), CRC_AT);
  return redacted;
}

/** In formats 0 and 1, a compressed message holds a nested message set as its value, which is its last field. */
function redactLegacy(message: Buffer, isInner: boolean): Buffer {
  const attributes = message.readInt8(LEGACY_ATTRIBUTES_AT);
  let redacted = message;
  message[LEGACY_ATTRIBUTES_AT] = attributes & ~COMPRESSION_MASK;
  if (attributes & COMPRESSION_MASK) {
    const [{ key, value } = { key: null, value: null }] = recordsOf(message);
    const compress = compressorOf(attributes);
    if (!value || !compress || isInner) throw new KafkaError("CORRUPT_MESSAGE", "It cannot be compressed again.");
    const inner = redactSet(expand(value, attributes, message.readInt8(MAGIC_AT)), true);
    key?.fill(0);
    redacted = Buffer.concat([message.subarray(0, -value.length - 4), sized(compress(inner))]);
    redacted.writeInt32BE(redacted.length - LOG_OVERHEAD, LENGTH_AT);
    redacted[LEGACY_ATTRIBUTES_AT] = attributes;
  } else {
    blankRecords(message);
  }
  redacted.writeInt32BE(crc32.buf(redacted.subarray(MAGIC_AT)), LOG_OVERHEAD);
  return redacted;
}

/** The records of an uncompressed batch are views of its bytes, so zeroing them changes the batch. */
function blankRecords(batch: Uint8Array): void {
  for (const { key, value, headers } of recordsOf(batch)) {
    for (const bytes of [key, value, ...headers.map((header) => header.value)]) bytes?.fill(0);
  }
}

function recordsOf(batch: Uint8Array): ConsumerRecord[] {
  const records: ConsumerRecord[] = [];
  recordSetOf(batch, false).next()?.read(records, Infinity);
  return records;
}

function expand(bytes: Uint8Array, attributes: number, magic: number): Uint8Array {
  return decompressRecords(bytes, attributes, magic, DEFAULT_MAX_DECOMPRESSED_BYTES);
}

function compressorOf(attributes: number) {
  return compressorFor(CODECS[(attributes & COMPRESSION_MASK) - 1] as CompressionType, undefined);
}
