// Holds each kernel to its JavaScript twin, on valid streams and on damaged copies of them.
//
// A kernel must decode every valid stream. Whatever else it decodes, the twin must decode to the same bytes. It may
// decline what the twin accepts only where `mayDecline` says so, and the caller then gets the twin's result.
import zlib from "node:zlib";
import crc32 from "crc-32";
import reference from "crc-32/crc32c.js";
import { KafkaError } from "../../src/common/errors.ts";
import { crc32c, crc32cInJavaScript } from "../../src/compression/crc32c.ts";
import { type CompressionType, decompressInJavaScript } from "../../src/compression/index.ts";
import { KERNEL_DECODERS } from "../../src/compression/kernels/decoders.ts";
import { decompressPortably } from "../../src/compression/zstd/portable.ts";
import { Dice } from "./dice.ts";
import { validStream } from "./streams.ts";

export const KERNELS = ["crc32c", "gzip", "snappy", "lz4", "zstd"] as const;
const DAMAGED_COPIES = 30;
const MAX_BYTES = 3 * 1024 * 1024;
const GZIP_HEADER_BYTES = 10;

export class Tally {
  valid = 0;
  /** The rest count the damaged copies. */
  sameBytes = 0;
  bothRefused = 0;
  leftToTwin = 0;
}

/** Throws on a disagreement. The seed alone decides the cases, given the version of Node. */
export function compareTwins(kernel: (typeof KERNELS)[number], seed: number, tally: Tally): void {
  try {
    if (kernel === "crc32c") compareCrcs(new Dice(seed), tally);
    else compareDecoders(kernel, new Dice(seed), tally);
  } catch (cause) {
    throw new Error(`${kernel} fails with seed ${seed}`, { cause });
  }
}

function compareCrcs(dice: Dice, tally: Tally): void {
  const bytes = dice.bytes(dice.oneIn(20) ? 65_000 * (1 + dice.below(3)) + dice.size(12) : dice.size(13));
  for (let left = 10; left > 0; left--) {
    const start = Math.min(bytes.length, dice.size(6));
    const end = Math.max(start, bytes.length - dice.size(10));
    const results = [crc32c(bytes, start, end), crc32cInJavaScript(bytes, start, end)];
    if (results.some((crc) => crc !== reference.buf(bytes.subarray(start, end)))) throw new Error(`${results}`);
    tally.valid++;
  }
}

function compareDecoders(type: CompressionType, dice: Dice, tally: Tally): void {
  const { plain, compressed } = validStream(type, dice);
  const decode = KERNEL_DECODERS[type];
  for (const output of [decode(compressed, plain.length), twin(type, compressed, plain.length)]) {
    if (!output || !plain.equals(output)) throw new Error("A valid stream is not decoded");
  }
  if (plain.length > 0 && decode(compressed, plain.length - 1)) throw new Error("The limit is passed");
  tally.valid++;

  for (let left = DAMAGED_COPIES; left > 0; left--) {
    let input = damage(compressed, dice);
    if (type === "gzip" && !dice.oneIn(4)) input = withTrueTrailer(input);
    const maxBytes = dice.oneIn(8) ? Math.max(0, plain.length - 20 + dice.below(40)) : MAX_BYTES;
    const fast = decode(input, maxBytes);
    const slow = twin(type, input, maxBytes);
    if (fast ? !slow || Buffer.compare(fast, slow) !== 0 : slow && !mayDecline(type, input)) {
      throw new Error(`The kernel gives ${fast?.length} bytes, its twin ${slow?.length}: ${input.toString("hex")}`);
    }
    // Where Node has libzstd, it is a second opinion. It alone holds a frame to its window, so it may refuse.
    const native = fast && type === "zstd" && orNothing(() => decompressInJavaScript(type, input, { maxBytes }));
    if (native && Buffer.compare(fast, native) !== 0) throw new Error(`libzstd differs: ${input.toString("hex")}`);
    tally[fast ? "sameBytes" : slow ? "leftToTwin" : "bothRefused"]++;
  }
}

function twin(type: CompressionType, input: Uint8Array, maxBytes: number): Uint8Array | undefined {
  if (type === "zstd") return orNothing(() => decompressPortably(input, maxBytes));
  return orNothing(() => decompressInJavaScript(type, input, { maxBytes }));
}

function orNothing(decode: () => Uint8Array): Uint8Array | undefined {
  try {
    return decode();
  } catch (error) {
    if (error instanceof KafkaError) return undefined;
    throw error;
  }
}

function mayDecline(type: CompressionType, input: Buffer): boolean {
  // fzstd verifies no checksum and little of a Huffman stream, and its caller ignores a last frame that is cut off.
  if (type === "zstd") return true;
  // Optional header fields, and bytes after the first member.
  return type === "gzip" && (input[3] !== 0 || withTrueTrailer(input).length < input.length);
}

function damage(original: Uint8Array, dice: Dice): Buffer {
  let bytes = Buffer.from(original);
  for (let left = 1 + dice.size(2); left > 0 && bytes.length > 0; left--) {
    // Headers and tables come first, and a stream that is read backwards starts last.
    const near = Math.min(bytes.length - 1, dice.size(8));
    const at = dice.pick([near, bytes.length - 1 - near, dice.below(bytes.length), dice.below(bytes.length)]);
    const splice = (removed: number, added: Buffer) =>
      Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
    const kind = dice.below(16);
    if (kind < 7) bytes[at] ^= 1 << dice.below(8);
    else if (kind < 10) bytes[at] = dice.below(256);
    else if (kind < 12) bytes.fill(dice.pick([0, 0x7f, 0x80, 0xff]), at, Math.min(bytes.length, at + 1 + dice.size(3)));
    else if (kind === 12) bytes.copy(bytes, at, dice.below(bytes.length), bytes.length);
    else if (kind === 13) bytes = splice(dice.size(3), dice.bytes(dice.size(3)));
    else if (kind === 14) bytes = bytes.subarray(0, at);
    else bytes = Buffer.concat([bytes, original]);
  }
  return bytes;
}

/** Or gzip's checksum would refuse nearly every damaged stream, and hide what the decoders made of it. */
function withTrueTrailer(input: Buffer): Buffer {
  let inflated;
  try {
    inflated = zlib.inflateRawSync(input.subarray(GZIP_HEADER_BYTES), { info: true, maxOutputLength: MAX_BYTES });
  } catch {
    return input;
  }
  const trailer = Buffer.alloc(8);
  trailer.writeInt32LE(crc32.buf(inflated.buffer));
  trailer.writeUint32LE(inflated.buffer.length, 4);
  return Buffer.concat([input.subarray(0, GZIP_HEADER_BYTES + inflated.engine.bytesWritten), trailer]);
}
