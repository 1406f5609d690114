import type { CompressionType } from "../../compression/index.ts";

/** Every format begins with an int64 offset and an int32 length, which counts the bytes after it. */
export const LOG_OVERHEAD = 12;
export const LENGTH_AT = 8;
export const MAGIC_AT = 16;

// The rest of the header of message format 2, by position.
export const LEADER_EPOCH_AT = 12;
export const CRC_AT = 17;
export const ATTRIBUTES_AT = 21;
export const LAST_OFFSET_DELTA_AT = 23;
export const BASE_TIMESTAMP_AT = 27;
export const MAX_TIMESTAMP_AT = 35;
export const PRODUCER_ID_AT = 43;
export const PRODUCER_EPOCH_AT = 51;
export const BASE_SEQUENCE_AT = 53;
export const COUNT_AT = 57;
export const HEADER_BYTES = 61;

// The bits of the attributes.
export const COMPRESSION_MASK = 0x07;
export const LOG_APPEND_TIME = 0x08;
export const TRANSACTIONAL = 0x10;
export const CONTROL = 0x20;

/** By their ids, from 1. */
export const CODECS: readonly CompressionType[] = ["gzip", "snappy", "lz4", "zstd"];
