import { fchmodSync, fstatSync, openSync } from "node:fs";

/** Opens a file for writing that only its owner may read, since it will hold users' data. */
export function openPrivately(path: string): number {
  const file = openSync(path, "w", 0o600);
  const stats = fstatSync(file);
  // The mode given to `openSync` does not apply to a file that already exists.
  if (stats.isFile() && stats.uid === process.getuid?.()) fchmodSync(file, 0o600);
  return file;
}
