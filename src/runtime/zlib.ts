/**
 * Gives the output, or undefined if it is longer than `maxBytes`; throws the runtime's own error on bad input.
 * `expectedBytes` is only a hint, for the size of the allocations.
 */
export type Decompressor = (input: Uint8Array, expectedBytes: number, maxBytes: number) => Uint8Array | undefined;

export type Compressor = (input: Uint8Array) => Uint8Array;

/** What `#zlib` exports. A runtime may lack zstd; where it has it, a call is of one whole frame. */
export interface Zlib {
  /** The size of input from which its decompressors are at least as fast as our WebAssembly ones. */
  fasterFromBytes: number;
  gunzip: Decompressor;
  gzip(level: number): Compressor;
  unzstd: Decompressor | undefined;
  zstd: ((level: number) => Compressor) | undefined;
}
