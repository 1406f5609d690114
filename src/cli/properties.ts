import { readFileSync } from "node:fs";
import { messageOf } from "../common/errors.ts";
import { parseProperties } from "../index.ts";
import { usageError } from "./flags.ts";

export function readPropertiesFile(path: string | undefined): Record<string, string> {
  if (path === undefined) return {};
  try {
    const properties = parseProperties(readFileSync(path, "utf8"));
    // Read on, such a file would give settings that look right and are not.
    if (/[\0\uFFFD]/.test(Object.entries(properties).join())) throw new Error("it is not UTF-8; save it as that.");
    return properties;
  } catch (error) {
    throw usageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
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
