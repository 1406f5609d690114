import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const CACHE = fileURLToPath(new URL(".cache", import.meta.url));

/** A path in the folder that holds all that the benchmark builds and writes. Git ignores it. */
export function cached(name: string): string {
  mkdirSync(CACHE, { recursive: true });
  return join(CACHE, name);
}
