// Compresses length-prefixed inputs, as a program of its own so that another version of Node can run it.
import { buffer } from "node:stream/consumers";
import { compressorFor } from "../../src/compression/compress.ts";
import type { CompressionType } from "../../src/compression/index.ts";

const [codec, level] = process.argv.slice(2);
const compress = compressorFor(codec as CompressionType, level === undefined ? undefined : Number(level));
if (!compress) throw new Error(`Node ${process.versions.node} cannot compress ${codec}.`);

const input = await buffer(process.stdin);
for (let at = 0; at < input.length; at += 4 + input.readUint32BE(at)) {
  const output = compress(input.subarray(at + 4, at + 4 + input.readUint32BE(at)));
  const length = Buffer.alloc(4);
  length.writeUint32BE(output.length);
  process.stdout.write(Buffer.concat([length, output]));
}
