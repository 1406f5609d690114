import { closeSync, existsSync, fchmodSync, fstatSync, lstatSync, openSync, renameSync } from "node:fs";
import { extname } from "node:path";

const OWNER_ONLY = 0o600;

export interface OpenedFile {
  readonly file: number;
  /** Tells the user where the earlier file at that path went, if there was one. */
  readonly notice: string | undefined;
}

/**
 * Opens a file that only its owner may read, since it will hold users' data. An earlier file at `path` is renamed: an
 * error would keep a service from restarting, and the earlier capture may be the only record of its crash.
 */
export function openPrivately(path: string): OpenedFile {
  const earlier = lstatSync(path, { throwIfNoEntry: false });
  if (earlier && !(earlier.isFile() && earlier.size > 0)) return { file: openInPlace(path), notice: undefined };
  const notice = earlier && `${path} already existed, and was renamed to ${moveAside(path)}.`;
  return { file: openSync(path, "wx", OWNER_ONLY), notice };
}

/** For a pipe, a device, a symbolic link such as /dev/stdout, or an empty file from mktemp. */
function openInPlace(path: string): number {
  const file = openSync(path, "a", OWNER_ONLY);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) return file;
    if (stats.size > 0) throw new Error("it is a link to a file that is not empty");
    fchmodSync(file, OWNER_ONLY);
    return file;
  } catch (error) {
    closeSync(file);
    throw error;
  }
}

/** Renames a.pcapng to the first free name of a.1.pcapng, a.2.pcapng and so on. */
function moveAside(path: string): string {
  const extension = extname(path);
  const stem = path.slice(0, path.length - extension.length);
  for (let number = 1; ; number++) {
    const name = `${stem}.${number}${extension}`;
    if (existsSync(name)) continue;
    // Create it first, because `rename` would replace a file that another process has just put there.
    closeSync(openSync(name, "wx", OWNER_ONLY));
    renameSync(path, name);
    return name;
  }
}
