import { parseProperties } from "../index.ts";
import { usageError } from "./flags.ts";
import { printDiagnostic } from "./stderr.ts";
import { parseTextFile } from "./text-file.ts";

export function readPropertiesFile(path: string | undefined): Record<string, string> {
  if (path === undefined) return {};
  const properties = parseTextFile(path, /^\s*[#!]/, parseProperties);
  for (const [key, value] of Object.entries(properties)) {
    // Java reads them so too, and group.id="billing" is quietly another group.
    if (/^(["']).*\1\s*$/s.test(value))
      printDiagnostic(`${path}: the quotes around ${key} count as part of its value.`);
  }
  return properties;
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
