/**
 * Returns the output, or undefined if it is longer than `maxBytes`. Throws the runtime's own error on bad input.
 * `expectedBytes` is only a hint for the size of allocations.
 */
export type Decompressor = (input: Uint8Array, expectedBytes: number, maxBytes: number) => Uint8Array | undefined;

export type Compressor = (input: Uint8Array) => Uint8Array;

/**
 * Decodes the raw deflate stream at the start of `input`, and reports its length as `inputBytes`. Returns undefined if
 * the output is longer than `maxBytes`. Throws the runtime's own error on bad input.
 */
export type Inflater = (input: Uint8Array, maxBytes: number) => { output: Uint8Array; inputBytes: number } | undefined;

/** What `#zlib` exports. A runtime may have no native gzip or zstd. Each zstd call takes one whole frame. */
export interface Zlib {
  /** From this input size on, the runtime's decompressors are at least as fast as our WebAssembly kernels. */
  fasterFromBytes: number;
  gunzip: Decompressor | undefined;
  inflate: Inflater;
  gzip(level: number): Compressor;
  unzstd: Decompressor | undefined;
  zstd: ((level: number) => Compressor) | undefined;
}
