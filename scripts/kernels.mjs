// Compiles the WebAssembly kernels into a source file that git ignores, and that the bundle then takes in.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SOURCES = "src/compression/kernels/assembly";
const TARGET = "src/compression/kernels/compiled.ts";
/** A module each, so that a program compiles, and a bundle holds, only those that it uses. */
const KERNELS = ["compress", "crc32c", "deflate", "gzip", "lz4", "snappy", "zstd"];
const FLAGS = [
  ...["-O3", "--shrinkLevel", "1", "--enable", "simd", "--runtime", "stub", "--use", "abort="],
  // It warns of what would matter with 64-bit addresses.
  ...["--disableWarning", "201"],
];

/** Does nothing if the sources, the compiler and this script are as they were. Paths are from the repository's root. */
export async function embedKernels() {
  const sources = readdirSync(SOURCES, { recursive: true }).filter((name) => name.endsWith(".ts"));
  const inputs = sources.sort().map((name) => join(SOURCES, name));
  const hash = createHash("sha256");
  for (const path of [...inputs, "scripts/kernels.mjs", "node_modules/assemblyscript/package.json"]) {
    hash.update(readFileSync(path));
  }
  const heading = `// Written by scripts/kernels.mjs from sources with the hash ${hash.digest("hex")}.\n`;
  if (existsSync(TARGET) && readFileSync(TARGET, "utf8").startsWith(heading)) return;

  let text = heading;
  for (const name of KERNELS) text += `export const ${name.toUpperCase()}: string = "${await compile(name)}";\n`;
  // An interrupted build must not leave a heading without its kernels.
  writeFileSync(`${TARGET}.${process.pid}`, text);
  renameSync(`${TARGET}.${process.pid}`, TARGET);
}

async function compile(name) {
  // Loading the compiler takes seconds.
  const { main } = await import("assemblyscript/asc");
  let binary;
  const { error, stderr } = await main([`${SOURCES}/${name}.ts`, "--outFile", "kernel.wasm", ...FLAGS], {
    writeFile: (_, contents) => {
      binary = contents;
    },
  });
  process.stderr.write(stderr.toString());
  if (error) throw new Error(`The ${name} kernel does not compile: ${error.message}`);
  // Hex is longer than base64, but keeps repeats aligned, so a gzipped bundle is a kilobyte smaller.
  return Buffer.from(binary).toString("hex");
}
