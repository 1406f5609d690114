import crc32 from "crc-32";
import { isBytes, viewOf } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { compressorFor } from "../../compression/compress.ts";
import { crc32c } from "../../compression/crc32c.ts";
import type { CompressionType } from "../../compression/index.ts";
import { PREFIX as OUR_METADATA } from "../../consumer/partition/commit-metadata.ts";
import { isTlsRecord } from "../../network/diagnosis.ts";
import { isFrameSize, SIZE_BYTES } from "../../network/frame-splitter.ts";
import { Reader } from "../../protocol/reader.ts";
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
import { embeddedCodec } from "./embedded.ts";
import { eachStruct, type Struct } from "./fields.ts";
import type { Frame } from "./frame.ts";
import {
  isText,
  type Message,
  mayBeRequest,
  REQUEST_PREFIX_BYTES,
  readAgain,
  sized,
  UNKNOWN,
  withBody,
} from "./message.ts";
import { blankBody, SASL_TOKEN, stars, UNREADABLE } from "./secrets.ts";
import { embeddedSpansOf, spansOf } from "./spans.ts";

/** The name of a header is text, so it is blanked with this. */
const STAR = 0x2a;
/** Stands for a size field that is not one, and so may be the first bytes of anything. */
const INVALID_SIZE = Uint8Array.of(0xff, 0xff, 0xff, 0xff);
const COMMIT_APIS = ["OffsetCommit", "TxnOffsetCommit", "OffsetFetch"];

/**
 * The frame's bytes with record keys, values, headers and commit metadata blanked. So are all bytes that cannot be
 * decoded: a whole body, an unknown tagged field, or a field that Kafka only passes on, such as an assignor's user data.
 */
export function redact(frame: Message): Uint8Array {
  if (!frame.body) return blankUndecoded(frame);
  // Decoded bytes are views of the frame, so zeroing them changes the copy.
  const copy = { ...frame, ...readAgain(frame, new Uint8Array(frame.bytes)) } as Frame;
  for (const { type, path, value } of spansOf(copy)) {
    if (!isBytes(value) || type === "records") continue;
    const codec = embeddedCodec(copy, String(path.at(-1)), value);
    const parts = codec ? embeddedSpansOf(codec, value).map((span) => span.value) : [value];
    for (const part of parts) if (isBytes(part)) part.fill(0);
  }
  const holders = recordHoldersOf(copy).filter(({ records }) => records?.length);
  for (const holder of holders) holder.records &&= redactSet(holder.records);
  const hasCommits = COMMIT_APIS.includes(copy.api);
  if (hasCommits) eachStruct(copy.body, blankCommitMetadata);
  return holders.length > 0 || hasCommits ? withBody(copy, copy.body as object) : copy.bytes;
}

/** An application may store any text with an offset. What our consumer stores there is only more offsets. */
function blankCommitMetadata(struct: Struct): void {
  for (const field of ["committedMetadata", "metadata"]) {
    const text = struct[field];
    if (typeof text === "string" && !text.startsWith(OUR_METADATA)) struct[field] = stars(text);
  }
}

/** Keeps the header only if it looks like one. */
function blankUndecoded(frame: Message): Uint8Array {
  const { bytes, direction } = frame;
  if (isTlsRecord(bytes)) return new Uint8Array(bytes).fill(0, SIZE_BYTES);
  if (bytes.length < SIZE_BYTES) return new Uint8Array(bytes.length);
  if (!isFrameSize(viewOf(bytes).getInt32(0))) return Buffer.concat([INVALID_SIZE], bytes.length);
  if (frame.api === SASL_TOKEN) return bytes;
  if (!hasHeader(frame)) return new Uint8Array(bytes).fill(UNREADABLE, SIZE_BYTES);
  // The header's tagged fields cannot be decoded either.
  const afterHeader = direction === "request" ? REQUEST_PREFIX_BYTES + Math.max(0, viewOf(bytes).getInt16(12)) : 8;
  return blankBody(frame).fill(0, afterHeader, frame.bodyAt);
}

function hasHeader({ api, bytes, clientId, direction }: Message): boolean {
  if (direction === "request") return mayBeRequest(bytes) && isText(clientId ?? "");
  // Correlation ids count up from 0, so a large one that no request had is more likely to be data.
  return api !== UNKNOWN.api || bytes[SIZE_BYTES] === 0;
}

function redactSet(records: Uint8Array, isInner = false): Uint8Array {
  let isAtBoundary = true;
  const pieces = Array.from(splitBatches(records), (piece) => {
    const redacted = redactBatch(Buffer.from(piece), isInner);
    // A truncated or corrupt batch keeps its header. Its length may be wrong, so the next piece is zeroed with its
    // header.
    const header =
      isAtBoundary && mayBeBatch(piece)
        ? piece.subarray(0, isFormat2(piece) ? HEADER_BYTES : LEGACY_ATTRIBUTES_AT)
        : [];
    isAtBoundary = redacted !== undefined;
    return redacted ?? Buffer.concat([Buffer.from(header)], piece.length);
  });
  return Buffer.concat(pieces);
}

/** A faulty client may send anything as records. No offset or batch length is large enough to begin as text does. */
function mayBeBatch(piece: Uint8Array): boolean {
  return piece[0] === 0 && piece[1] === 0 && (piece[LENGTH_AT] ?? 0) < 0x10 && (piece[MAGIC_AT] ?? 0) <= 2;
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
    // The record's fields are views of the message.
    for (const { key, value } of recordsOf(message)) for (const bytes of [key, value]) bytes?.fill(0);
  }
  redacted.writeInt32BE(crc32.buf(redacted.subarray(MAGIC_AT)), LOG_OVERHEAD);
  return redacted;
}

/** Blanks the records of an uncompressed batch of format 2. Their lengths, offsets and timestamps stay. */
function blankRecords(batch: Buffer): void {
  const reader = new Reader(batch, "batch");
  const length = () => {
    const raw = reader.unsignedVarint();
    return Math.max(0, (raw >>> 1) ^ -(raw & 1));
  };
  const blank = (filler = 0) => reader.bytes(length()).fill(filler);
  reader.bytes(HEADER_BYTES);
  while (reader.remaining > 0) {
    reader.exactly(length(), () => {
      reader.int8();
      // The timestamp delta may have 64 bits.
      while (reader.int8() < 0);
      reader.unsignedVarint();
      blank();
      blank();
      for (let headers = length(); headers > 0; headers--) {
        blank(STAR);
        blank();
      }
    });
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
