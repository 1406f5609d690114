import { isBytes } from "../../common/bytes.ts";
import { messageOf } from "../../common/errors.ts";
import { compressorFor } from "../../compression/compress.ts";
import { type CompressionType, decompress } from "../../compression/index.ts";
import type { BatchOverrides } from "../../producer/overrides.ts";
import { CODECS } from "../../protocol/records/layout.ts";
import { KafkaJSNonRetriableError, KafkaJSNotImplemented } from "../errors.ts";

export const CompressionTypes = { None: 0, GZIP: 1, Snappy: 2, LZ4: 3, ZSTD: 4 } as const;
export type CompressionTypes = (typeof CompressionTypes)[keyof typeof CompressionTypes];

interface Codec {
  compress(encoder: { buffer: Buffer }): Promise<Buffer>;
  decompress(buffer: Buffer): Promise<Buffer>;
}

type CodecType = Exclude<CompressionTypes, 0>;

/** As much as a consumer's `batch.decompressed.max.bytes` can be. */
const MAX_DECOMPRESSED_BYTES = 2 ** 31 - 1;

function builtIn(type: CompressionType): () => Codec {
  const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);
  return () => ({
    compress: async ({ buffer }) => asBuffer(requireCompressor(type)(buffer)),
    decompress: async (buffer) => asBuffer(decompress(type, buffer, { maxBytes: MAX_DECOMPRESSED_BYTES })),
  });
}

const BUILT_IN = { 1: builtIn("gzip"), 2: builtIn("snappy"), 3: builtIn("lz4"), 4: builtIn("zstd") };

/**
 * A plug-in that is assigned here compresses what producers send. Consumers need none: a broker takes only the standard
 * formats, and all four are built in.
 */
// biome-ignore lint/suspicious/noExplicitAny: each plug-in has types of its own, and programs call what they get here
export const CompressionCodecs: Record<CodecType, () => any> = { ...BUILT_IN };

function requireCompressor(type: CompressionType) {
  const compress = compressorFor(type, undefined);
  if (compress) return compress;
  throw new KafkaJSNotImplemented(
    `This runtime cannot compress ${type}. Use Node 22.15 or later, or assign a plug-in to CompressionCodecs.`,
  );
}

/** @internal */
export function compressionOf(code: CompressionTypes): BatchOverrides["compression"] {
  if (code === CompressionTypes.None) return undefined;
  const type = CODECS[code - 1];
  if (!type) throw new KafkaJSNonRetriableError(`Invalid compression ${code}: use one of CompressionTypes`);
  const plugIn: (() => Codec) | undefined = CompressionCodecs[code];
  if (!plugIn || plugIn === BUILT_IN[code]) return { type, compress: requireCompressor(type) };
  return {
    type,
    async compress(input) {
      try {
        // A copy, since the batch's own memory is used again.
        const output = await plugIn().compress({ buffer: Buffer.from(input) });
        if (isBytes(output)) return output;
        throw new TypeError("compress must give a Buffer");
      } catch (cause) {
        throw new KafkaJSNonRetriableError(`The ${type} plug-in failed: ${messageOf(cause)}`, { cause });
      }
    },
  };
}
