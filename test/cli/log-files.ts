import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempFile } from "./tool-file.ts";

export const vectorsIn = (name: string) =>
  JSON.parse(readFileSync(new URL(`../../fixtures/vectors/${name}`, import.meta.url), "utf8")).vectors;

/** Writes the files of a segment, by their suffixes. Returns the path that they share, without a suffix. */
export function segmentFiles(files: Record<string, Uint8Array>, baseOffset = 0): string {
  const path = join(dirname(tempFile("")), String(baseOffset).padStart(20, "0"));
  for (const [suffix, bytes] of Object.entries(files)) writeFileSync(`${path}.${suffix}`, bytes);
  return path;
}
