// Valid streams for the fuzzer: from real encoders, and written element by element in forms that ours never choose.
import zlib from "node:zlib";
import { viewOf } from "../../src/common/bytes.ts";
import { compressorFor } from "../../src/compression/compress.ts";
import type { CompressionType } from "../../src/compression/index.ts";
import { xxHash32 } from "../../src/compression/lz4/xxhash32.ts";
import type { Dice } from "./dice.ts";
import { orders } from "./inputs.ts";
import { SAMPLES } from "./samples.ts";

export interface Stream {
  plain: Buffer;
  compressed: Uint8Array;
}

const ORDERS = orders(12_000);
const ZSTD = { level: 100, windowLog: 101, minMatch: 105, contentSize: 200, checksum: 201 };
const { zstdCompressSync } = zlib as { zstdCompressSync?: (input: Buffer, options: object) => Buffer };

export function validStream(type: CompressionType, dice: Dice): Stream {
  if (dice.oneIn(10) || (type === "zstd" && !zstdCompressSync)) {
    return dice.pick(SAMPLES.filter((sample) => sample.type === type));
  }
  if (type === "snappy" && dice.oneIn(2)) return snappyElements(dice);
  if (type === "lz4" && dice.oneIn(2)) return lz4Sequences(dice);
  const plain = plainBytes(dice);
  if (type === "gzip") {
    const options = { level: dice.below(10), memLevel: 1 + dice.below(9), strategy: dice.pick([0, 0, 0, 1, 2, 3, 4]) };
    return { plain, compressed: zlib.gzipSync(plain, options) };
  }
  if (type === "zstd") {
    // A small window makes small blocks, which take over each other's tables.
    const params = {
      [ZSTD.level]: dice.pick([-5, 1, 3, 3, 7, 13, 19]),
      [ZSTD.windowLog]: dice.pick([10, 11, 14, 21]),
      [ZSTD.minMatch]: 3 + dice.below(4),
      [ZSTD.contentSize]: Number(dice.oneIn(4)),
      [ZSTD.checksum]: Number(dice.oneIn(6)),
    };
    return { plain, compressed: zstdCompressSync?.(plain, { params }) as Buffer };
  }
  return { plain, compressed: compressorFor(type, undefined)?.(plain) as Uint8Array };
}

/** A few pieces, each of up to 2 ** bits bytes. */
export function plainBytes(dice: Dice, bits = dice.oneIn(12) ? 18 : 12): Buffer {
  const pieces: Buffer[] = [];
  for (let left = dice.below(8); left > 0; left--) {
    const length = dice.size(bits);
    const alphabet = 1 + dice.below(8);
    const from = dice.below(ORDERS.length);
    const piece = dice.pick([
      () => dice.bytes(length),
      // Skewed, so that some codes are long.
      () => dice.bytes(length, () => dice.size(alphabet) >> dice.below(3)),
      () => Buffer.alloc(length, dice.bytes(1 + dice.below(20))),
      () => ORDERS.subarray(from, from + length),
      () => dice.pick([ORDERS, ...pieces]).subarray(0, length),
    ]);
    pieces.push(piece());
  }
  return Buffer.concat(pieces);
}

function littleEndian(value: number, length: number): number[] {
  return Array.from({ length }, (_, at) => Math.floor(value / 256 ** at) % 256);
}

function repeat(plain: number[], distance: number, length: number): void {
  for (let left = length; left > 0; left--) plain.push(plain[plain.length - distance] as number);
}

/** One raw block. */
function snappyElements(dice: Dice): Stream {
  const plain: number[] = [];
  const body: number[] = [];
  for (let left = dice.size(7); left > 0; left--) {
    const kind = plain.length === 0 ? 0 : dice.below(4);
    if (kind === 0) {
      const literals = dice.bytes(1 + dice.size(8));
      const lengthBytes = literals.length > 60 || (literals.length > 3 && dice.oneIn(4)) ? 1 + dice.below(4) : 0;
      const tag = (lengthBytes ? 59 + lengthBytes : literals.length - 1) << 2;
      body.push(tag, ...littleEndian(literals.length - 1, lengthBytes), ...literals);
      plain.push(...literals);
    } else {
      const distance = Math.min(plain.length, 1 + dice.size(kind === 1 ? 10 : 15));
      const length = kind === 1 ? 4 + dice.below(8) : 1 + dice.below(64);
      if (kind === 1) body.push(((distance >> 8) << 5) | ((length - 4) << 2) | 1, distance & 0xff);
      else body.push(((length - 1) << 2) | kind, ...littleEndian(distance, kind === 2 ? 2 : 4));
      repeat(plain, distance, length);
    }
  }
  const size = [(plain.length & 0x7f) | 0x80, ((plain.length >> 7) & 0x7f) | 0x80, plain.length >> 14];
  return { plain: Buffer.from(plain), compressed: Buffer.from([...size, ...body]) };
}

/** A frame with any of the options. */
function lz4Sequences(dice: Dice): Stream {
  const [independent, blockChecksums, sized, checksum] = [2, 6, 6, 6].map((odds) => dice.oneIn(odds));
  const hash = (bytes: number[]) => littleEndian(xxHash32(viewOf(Uint8Array.from(bytes)), 0, bytes.length), 4);
  const overflow = (length: number) =>
    length < 15 ? [] : [...Array(Math.floor((length - 15) / 255)).fill(255), (length - 15) % 255];
  const plain: number[] = [];
  const blocks: number[][] = [];
  for (let blocksLeft = dice.below(4); blocksLeft > 0; blocksLeft--) {
    const history = independent ? plain.length : 0;
    const stored = dice.oneIn(5);
    const block = stored ? [...dice.bytes(1 + dice.size(8))] : [];
    plain.push(...block);
    for (let left = stored ? -1 : dice.size(5); left >= 0; left--) {
      const literals = dice.bytes(dice.size(9) + Number(plain.length === history));
      const match = left === 0 ? 0 : dice.size(10);
      block.push((Math.min(literals.length, 15) << 4) | Math.min(match, 15), ...overflow(literals.length), ...literals);
      plain.push(...literals);
      if (left === 0) break;
      const distance = Math.min(plain.length - history, 1 + dice.size(15));
      block.push(...littleEndian(distance, 2), ...overflow(match));
      repeat(plain, distance, match + 4);
    }
    blocks.push(littleEndian(block.length + (stored ? 2 ** 31 : 0), 4), block, blockChecksums ? hash(block) : []);
  }
  const flags = 0x40 | (independent ? 0x20 : 0) | (blockChecksums ? 0x10 : 0) | (sized ? 8 : 0) | (checksum ? 4 : 0);
  const header = [flags, (4 + dice.below(4)) << 4, ...littleEndian(plain.length, sized ? 8 : 0)];
  const frame = [[4, 0x22, 0x4d, 0x18], header, hash(header).slice(1, 2), ...blocks, [0, 0, 0, 0]];
  return { plain: Buffer.from(plain), compressed: Buffer.from([...frame, checksum ? hash(plain) : []].flat()) };
}
