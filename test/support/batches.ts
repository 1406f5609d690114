import { gzipSync } from "node:zlib";
import crc32c from "crc-32/crc32c.js";

type Data = string | Uint8Array | null;

export interface TestRecord {
  key?: Data;
  value?: Data;
  headers?: [string, Data][];
  timestamp?: number;
  /** By default, its index. */
  offsetDelta?: number;
}

export interface BatchOptions {
  baseOffset?: bigint;
  /** By default, that of the last record. */
  lastOffsetDelta?: number;
  leaderEpoch?: number;
  gzip?: boolean;
  /** Any codec, with the function that writes its stream. */
  codec?: { type: string; compress(plain: Uint8Array): Uint8Array };
  transaction?: { producerId: bigint; producerEpoch?: number; baseSequence?: number };
  control?: boolean;
}

function varint(value: number): Buffer {
  const bytes = [];
  let rest = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
  for (; rest > 0x7fn; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Buffer.from([...bytes, Number(rest)]);
}

function sized(data: Data): Buffer {
  if (data === null) return varint(-1);
  const bytes = Buffer.from(data as string);
  return Buffer.concat([varint(bytes.length), bytes]);
}

/** A batch in message format 2. A string stands for a record with that value. */
export function batch(given: (TestRecord | string)[], options: BatchOptions = {}): Uint8Array {
  const now = Date.now();
  const records = given.map((record, at) => ({
    key: null,
    value: null,
    headers: [],
    timestamp: now,
    offsetDelta: at,
    ...(typeof record === "string" ? { value: record } : record),
  }));
  const baseTimestamp = records[0]?.timestamp ?? now;
  const encoded = records.map(({ key, value, headers, timestamp, offsetDelta }) => {
    const head = [Buffer.of(0), varint(timestamp - baseTimestamp), varint(offsetDelta), sized(key), sized(value)];
    return sized(Buffer.concat([...head, varint(headers.length), ...headers.flat().map(sized)]));
  });
  const codec = options.gzip ? { type: "gzip", compress: gzipSync } : options.codec;
  const body = codec ? codec.compress(Buffer.concat(encoded)) : Buffer.concat(encoded);
  const codecId = ["none", "gzip", "snappy", "lz4", "zstd"].indexOf(codec?.type ?? "none");

  const { transaction } = options;
  const bytes = Buffer.concat([Buffer.alloc(61), body]);
  bytes.writeBigInt64BE(options.baseOffset ?? 0n, 0);
  bytes.writeInt32BE(bytes.length - 12, 8);
  bytes.writeInt32BE(options.leaderEpoch ?? -1, 12);
  bytes.writeInt8(2, 16);
  bytes.writeInt16BE(codecId | (transaction ? 0x10 : 0) | (options.control ? 0x20 : 0), 21);
  bytes.writeInt32BE(options.lastOffsetDelta ?? records.at(-1)?.offsetDelta ?? 0, 23);
  bytes.writeBigInt64BE(BigInt(baseTimestamp), 27);
  bytes.writeBigInt64BE(BigInt(records.reduce((max, { timestamp }) => Math.max(max, timestamp), baseTimestamp)), 35);
  bytes.writeBigInt64BE(transaction?.producerId ?? -1n, 43);
  bytes.writeInt16BE(transaction ? (transaction.producerEpoch ?? 0) : -1, 51);
  bytes.writeInt32BE(transaction?.baseSequence ?? -1, 53);
  bytes.writeInt32BE(records.length, 57);
  return withCrc(bytes);
}

/** The control batch that ends a transaction. */
export function marker(outcome: "abort" | "commit", producerId: bigint, options: BatchOptions = {}): Uint8Array {
  const record = { key: Uint8Array.of(0, 0, 0, outcome === "commit" ? 1 : 0), value: new Uint8Array(6) };
  return batch([record], { ...options, transaction: { producerId }, control: true });
}

/** A copy of a batch with its CRC made right, for faults that a CRC would otherwise catch first. */
export function withCrc(oneBatch: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(oneBatch);
  new DataView(bytes.buffer).setInt32(17, crc32c.buf(bytes.subarray(21)));
  return bytes;
}

export function concat(...parts: Uint8Array[]): Uint8Array {
  return new Uint8Array(Buffer.concat(parts));
}
