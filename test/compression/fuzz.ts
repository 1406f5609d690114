// npm run fuzz -- <kernel> [minutes] [first seed]. From Node 22.15 on, zstd gets fresh streams, and not only the samples.
import { randomInt } from "node:crypto";
import { COMPRESSORS, checkCompressor } from "./compressors.ts";
import { compareTwins, KERNELS, Tally } from "./twins.ts";

const [name, minutes = "10", first = `${randomInt(2 ** 30)}`] = process.argv.slice(2);
const kernel = KERNELS.find((known) => known === name);
if (!kernel || !(Number(minutes) > 0) || !/^\d+$/.test(first)) {
  console.error(`Usage: npm run fuzz -- ${KERNELS.join("|")} [minutes] [first seed]`);
  process.exit(2);
}

const tally = new Tally();
const deadline = performance.now() + Number(minutes) * 60_000;
let seed = Number(first);
const compressor = COMPRESSORS.find((known) => known === name);
for (; performance.now() < deadline; seed++) {
  compareTwins(kernel, seed, tally);
  if (compressor) checkCompressor(compressor, seed);
}
console.log(`${kernel}: no disagreement in ${minutes} minutes, seeds ${first} to ${seed - 1}`, { ...tally });
