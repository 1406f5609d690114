import { parseProperties } from "../index.ts";
import { usageError } from "./flags.ts";
import { parseTextFile } from "./text-file.ts";

export function readPropertiesFile(path: string | undefined): Record<string, string> {
  return path === undefined ? {} : parseTextFile(path, /^\s*[#!]/, parseProperties);
}

/** As in Kafka's tools, the first `=` divides, nothing is unescaped, and a bare key has an empty value. */
export function parsePairs(flag: string, pairs: string[] = []): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...value] = pair.split("=");
      // Unknown keys are named in warnings, and `password:secret` must not become one.
      if (!/^[\w.-]+$/.test(key)) throw usageError(`${flag} takes key=value, with no space before the "=".`);
      return [key, value.join("=")];
    }),
  );
}
