// Streams that break their format, or use a rare part of it. Kafka's broker and Java client read some and reject others.
import { gzipSync } from "node:zlib";
import { viewOf } from "../../src/common/bytes.ts";
import { compressorFor } from "../../src/compression/compress.ts";
import type { CompressionType } from "../../src/compression/index.ts";
import { xxHash32 } from "../../src/compression/lz4/xxhash32.ts";

export interface IrregularStream {
  type: CompressionType;
  name: string;
  /** `plain` is 2 to 65,536 bytes long. */
  compress(plain: Uint8Array): Buffer;
}

type Piece = Uint8Array | string;

const join = (...pieces: Piece[]) =>
  Buffer.concat(pieces.map((piece) => (typeof piece === "string" ? Buffer.from(piece, "hex") : piece)));

function littleEndian(value: number, length: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes.subarray(0, length);
}

function flipByte(bytes: Buffer, fromEnd: number): Buffer {
  bytes[bytes.length - fromEnd] ^= 1;
  return bytes;
}

const GZIP_HEADER = "1f8b08000000000000ff";
const STRAY_TEXT = Buffer.from("these bytes are not part of any compressed stream");
const gzipBody = (plain: Uint8Array) => gzipSync(plain).subarray(GZIP_HEADER.length / 2);

const XERIAL_HEADER = "82534e41505059000000000100000001";

function rawSnappy(plain: Uint8Array): Buffer {
  const size = [(plain.length & 0x7f) | 0x80, ((plain.length >> 7) & 0x7f) | 0x80, plain.length >> 14];
  return join(Uint8Array.from(size), "f4", littleEndian(plain.length - 1, 2), plain);
}

function xerial(plain: Uint8Array): Buffer {
  const block = rawSnappy(plain);
  return join(XERIAL_HEADER, littleEndian(block.length, 4).reverse(), block);
}

const LZ4_FLAGS = { plain: 0x60, blockChecksums: 0x70, contentSize: 0x68, contentChecksum: 0x64 };
const LZ4_END = "00000000";

/** A frame up to the end of its blocks. */
function lz4(plain: Uint8Array, flags: number, contentSize?: number): Buffer {
  const header = join(Uint8Array.of(flags, 0x40), contentSize === undefined ? "" : littleEndian(contentSize, 8));
  const checksum = Uint8Array.of(xxHash32(viewOf(header), 0, header.length) >>> 8);
  const usual = compressorFor("lz4", undefined)?.(plain) as Uint8Array;
  return join("04224d18", header, checksum, usual.subarray(7, -4));
}

/** A frame with one raw block. */
function zstd(plain: Uint8Array, header = "0058", isLast = true): Buffer {
  return join("28b52ffd", header, littleEndian((plain.length << 3) | Number(isLast), 3), plain);
}

type Streams = Partial<Record<CompressionType, Record<string, IrregularStream["compress"]>>>;

function list(streams: Streams): IrregularStream[] {
  return Object.entries(streams).flatMap(([type, byName]) =>
    Object.entries(byName).map(([name, compress]) => ({ type: type as CompressionType, name, compress })),
  );
}

export const READ_BY_JAVA = list({
  gzip: {
    "one stray byte": (plain) => join(gzipSync(plain), "07"),
    "stray zeros": (plain) => join(gzipSync(plain), Buffer.alloc(40)),
    "stray text": (plain) => join(gzipSync(plain), STRAY_TEXT),
    "a stray magic number": (plain) => join(gzipSync(plain), "1f8b"),
    "a stray header": (plain) => join(gzipSync(plain), GZIP_HEADER, "ffff"),
    "a stray header with an unknown method": (plain) => join(gzipSync(plain), "1f8b07", STRAY_TEXT),
    "a stray header whose name has no end": (plain) => join(gzipSync(plain), "1f8b0808", STRAY_TEXT),
    "a stray header with a wrong checksum": (plain) => join(gzipSync(plain), "1f8b0802", STRAY_TEXT),
    "three members, one of them empty, and stray text": (plain) =>
      join(gzipSync(plain.subarray(0, 1)), gzipSync(""), gzipSync(plain.subarray(1)), STRAY_TEXT),
    "reserved flags": (plain) => join("1f8b08e00000000000ff", gzipBody(plain)),
    "every optional header field, and stray text": (plain) =>
      join("1f8b081e0000000000ff", "02000000", "6100", "6200", "cf62", gzipBody(plain), STRAY_TEXT),
  },
  snappy: {
    "one stray byte": (plain) => join(xerial(plain), "07"),
    "three stray bytes": (plain) => join(xerial(plain), "82534e"),
    "a stray header": (plain) => join(xerial(plain), XERIAL_HEADER),
    "a stray header with half of the magic number": (plain) => join(xerial(plain), "82534e41", Buffer.alloc(12)),
  },
  lz4: {
    "a content size of 0": (plain) => join(lz4(plain, LZ4_FLAGS.contentSize, 0), LZ4_END),
    "a content size of 1 TiB": (plain) => join(lz4(plain, LZ4_FLAGS.contentSize, 2 ** 40), LZ4_END),
    "a wrong content checksum": (plain) => join(lz4(plain, LZ4_FLAGS.contentChecksum), LZ4_END, "01020304"),
    "an end mark with the uncompressed bit": (plain) => join(lz4(plain, LZ4_FLAGS.plain), "00000080"),
    "stray text": (plain) => join(lz4(plain, LZ4_FLAGS.plain), LZ4_END, STRAY_TEXT),
  },
  zstd: {
    "a skippable frame at the end": (plain) => join(zstd(plain), "502a4d18", "01000000", "07"),
    "a skippable frame that is cut off": (plain) => join(zstd(plain), "5f2a4d18", "09000000", "07"),
    "one byte of a second frame": (plain) => join(zstd(plain), "28"),
    "a stray magic number": (plain) => join(zstd(plain), "28b52ffd"),
    "a second frame with no last block": (plain) => join(zstd(plain), zstd(new Uint8Array(0), "0058", false)),
  },
});

export const REJECTED_BY_JAVA = list({
  gzip: {
    "a wrong checksum": (plain) => flipByte(gzipSync(plain), 8),
    "a wrong size": (plain) => flipByte(gzipSync(plain), 4),
    "a wrong header checksum": (plain) => join("1f8b08020000000000ff", "0000", gzipBody(plain)),
    "half a trailer": (plain) => gzipSync(plain).subarray(0, -4),
    "a damaged second member": (plain) => join(gzipSync(plain), GZIP_HEADER, Buffer.alloc(40, 0xff)),
  },
  snappy: {
    "four stray zeros": (plain) => join(xerial(plain), "00000000"),
    "stray text": (plain) => join(xerial(plain), STRAY_TEXT),
    "half a stray header": (plain) => join(xerial(plain), XERIAL_HEADER.slice(0, 16)),
    "a stray byte after a raw block": (plain) => join(rawSnappy(plain), "07"),
  },
  lz4: {
    "no end mark": (plain) => lz4(plain, LZ4_FLAGS.plain),
    "a missing content checksum": (plain) => join(lz4(plain, LZ4_FLAGS.contentChecksum), LZ4_END),
    "a wrong block checksum": (plain) => join(lz4(plain, LZ4_FLAGS.blockChecksums), "01020304", LZ4_END),
  },
  zstd: {
    "one stray byte": (plain) => join(zstd(plain), "07"),
    "a second frame with a reserved flag": (plain) => join(zstd(plain), "28b52ffd0858010000"),
    "stray zeros": (plain) => join(zstd(plain), Buffer.alloc(40)),
    "a content size of 0": (plain) => zstd(plain, "805800000000"),
    "no last block": (plain) => zstd(plain, "0058", false),
    "a missing content checksum": (plain) => zstd(plain, "0458"),
  },
});
