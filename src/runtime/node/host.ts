import { Buffer, isUtf8 } from "node:buffer";
import { realpathSync } from "node:fs";
import { join, sep } from "node:path";
import type { Host } from "../../common/config/host.ts";
import { MAX_CONFIG_BYTES, readFileUpTo } from "./read-file.ts";

export const host: Host = {
  variable: (name) => process.env[name],
  readText(path) {
    const bytes = readFileUpTo(path, MAX_CONFIG_BYTES);
    if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${path} is not UTF-8`);
    return new TextDecoder().decode(bytes);
  },
  realPath: (path) => realpathSync.native(path),
  contains: (root, path) => join(path, sep).startsWith(join(root, sep)),
  Buffer,
};
