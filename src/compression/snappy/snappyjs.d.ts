// The package's own entry looks for Buffer and process, and cannot write into a given array.
declare module "snappyjs/snappy_decompressor.js" {
  export class SnappyDecompressor {
    constructor(block: Uint8Array);
    readUncompressedLength(): number;
    uncompressToBuffer(output: Uint8Array): boolean;
  }
}

declare module "snappyjs/snappy_compressor.js" {
  export class SnappyCompressor {
    constructor(input: Uint8Array);
    maxCompressedLength(): number;
    compressToBuffer(output: Uint8Array): number;
  }
}
