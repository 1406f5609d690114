import { parseProperties, readProperties } from "../common/config/properties.ts";
import { MAX_CONFIG_BYTES } from "../runtime/node/read-file.ts";
import { usageError } from "./flags.ts";
import { readTextFile } from "./text-file.ts";

const COMMENT = /^\s*[#!]/;

/** A file of client settings. It may be an application's own, with other keys too. */
export function readClientConfigFile(path: string | undefined): Record<string, string> {
  return path === undefined ? {} : parseProperties(readTextFile(path, COMMENT, MAX_CONFIG_BYTES), path);
}

/** A file for a formatter or a reader. */
export function readPropertiesFile(path: string | undefined): Record<string, string> {
  if (path === undefined) return {};
  return readProperties(readTextFile(path, COMMENT, MAX_CONFIG_BYTES), path, (key) => /^\w+(?:\.\w+)+$/.test(key));
}

/** As in Kafka's tools: split at the first `=`, unescape nothing, and give a key with no `=` an empty value. */
export function parsePairs(flag: string, pairs: string[] = []): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...value] = pair.split("=");
      // Warnings print unknown keys, so text such as `password:secret` must not be accepted as a key.
      if (!/^[\w.-]+$/.test(key)) throw usageError(`${flag} takes key=value, with no space before the "=".`);
      return [key, value.join("=")];
    }),
  );
}
