import { compressorFor } from "../../../src/compression/compress.ts";
import { batch, concat, withCrc } from "../../support/batches.ts";
import { Random } from "../random.ts";
import type { Produced } from "../writer.ts";
import type { Workload } from "./workload.ts";

const HEADER_BYTES = 61;
const CODECS = ["none", "gzip", "snappy", "lz4", "zstd"];
const PADDING = 0x20;

const random = new Random(0);
const NOISE = Buffer.from(Array.from({ length: 256 * 1024 }, () => random.between(0, 255)));

/** What a value begins with. A deserializer is told nothing else of its record. */
export interface Label {
  /** Only an asynchronous deserializer needs it, so otherwise it is 0, and the partitions share their batches. */
  partition: number;
  /** Its place in its batch. */
  index: number;
  hangs: boolean;
}

export function readLabel(value: Uint8Array): Label {
  return { partition: (value[0] << 8) | value[1], index: (value[2] << 8) | value[3], hangs: value[4] === 1 };
}

/** Makes a workload's batches, each once. */
export class Batches {
  readonly #workload: Workload;
  readonly #made = new Map<string, Produced & { plainBytes: number }>();

  constructor(workload: Workload) {
    this.#workload = workload;
  }

  /** `plainBytes` is its size before compression. */
  of(partition: number, count: number, hangingIndex = -1) {
    const { codec, deserializer } = this.#workload;
    const label = deserializer.kind === "async" ? partition : 0;
    const key = `${label} ${count} ${hangingIndex}`;
    if (!this.#made.has(key)) {
      const valueAt = (index: number) => this.#value({ partition: label, index, hangs: index === hangingIndex });
      const plain = batch(Array.from({ length: count }, (_, index) => ({ value: valueAt(index), timestamp: 0 })));
      this.#made.set(key, { bytes: compress(plain, codec), count, plainBytes: plain.length });
    }
    return this.#made.get(key);
  }

  #value({ partition, index, hangs }: Label) {
    const { valueBytes, noise } = this.#workload;
    const value = Buffer.alloc(valueBytes, PADDING);
    const noiseBytes = Math.floor(valueBytes * noise);
    const from = (index * noiseBytes) % (NOISE.length - noiseBytes);
    NOISE.copy(value, 0, from, from + noiseBytes);
    value.writeUInt16BE(partition, 0);
    value.writeUInt16BE(index, 2);
    value[4] = Number(hangs);
    return value;
  }
}

export function compress(plain: Uint8Array, codec: Workload["codec"]) {
  if (codec === "none") return plain;
  const compressor = codec === "zstd" ? zstdOfRuns : compressorFor(codec, undefined);
  const bytes = concat(plain.subarray(0, HEADER_BYTES), compressor(plain.subarray(HEADER_BYTES)));
  const view = new DataView(bytes.buffer);
  view.setInt32(8, bytes.length - 12);
  view.setInt16(21, CODECS.indexOf(codec));
  return withCrc(bytes);
}

/** Node 20 cannot compress zstd. This frame has a run-length block for each stretch of padding, and raw blocks between. */
function zstdOfRuns(input: Uint8Array) {
  const [RAW, RUN, MAX_BLOCK] = [0, 1, 128 * 1024];
  const bytes = Buffer.from(input.buffer, input.byteOffset, input.length);
  const shortestRun = Buffer.alloc(16, PADDING);
  // The magic number, no content size, and a window of 128 kB.
  const parts: Uint8Array[] = [Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, 0, 7 << 3)];
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    const block = bytes.subarray(start, start + MAX_BLOCK);
    const runAt = block.indexOf(shortestRun);
    if (runAt !== 0) end += runAt < 0 ? block.length : runAt;
    else while (block[end - start] === PADDING) end++;
    const header = Buffer.alloc(3);
    header.writeUIntLE(((end - start) << 3) | ((runAt === 0 ? RUN : RAW) << 1) | Number(end === bytes.length), 0, 3);
    parts.push(header, bytes.subarray(start, runAt === 0 ? start + 1 : end));
  }
  return Buffer.concat(parts);
}
