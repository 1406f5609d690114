import { closeSync, openSync, readSync } from "node:fs";

const MIB = 1024 * 1024;

/** The limit for a file of settings. The certificates of all public CAs take a quarter of it. */
export const MAX_CONFIG_BYTES = MIB;
/** The limit for any other file that is read whole. */
const MAX_FILE_BYTES = 16 * MIB;

/** Reads a whole file. It counts what it reads, because a device or a pipe has no size and may never end. */
export function readFileUpTo(path: string, maxBytes = MAX_FILE_BYTES): Buffer {
  const file = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(64 * 1024);
    const chunks: Buffer[] = [];
    for (let total = 0; total <= maxBytes; ) {
      const length = readSync(file, buffer);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(buffer.subarray(0, length)));
      total += length;
    }
    throw new Error(`the file is larger than the limit of ${maxBytes / MIB} MiB`);
  } finally {
    closeSync(file);
  }
}
