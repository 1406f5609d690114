import { propertiesIn } from "../common/config/properties.ts";
import { usageError } from "./flags.ts";
import { forgetOrigins, noteOrigin } from "./origins.ts";
import { printDiagnostic } from "./stderr.ts";
import { parseTextFile } from "./text-file.ts";

const COMMENT = /^\s*[#!]/;
/**
 * Every Kafka config key has this form. Other text may be a secret that was wrapped onto its own line, so it is not
 * printed.
 */
const KEY = /^(?:[a-z]+|[a-z][\w-]*(?:\.[\w-]+)+)$/;

export function readPropertiesFile(path: string | undefined): Record<string, string> {
  if (path === undefined) return {};
  const settings = new Map<string, string>();
  for (const { key, value, line } of parseTextFile(path, COMMENT, propertiesIn)) {
    const place = `${path}, line ${line}`;
    if (!KEY.test(key)) {
      printDiagnostic(`${place} is passed over: it is neither a # comment nor a setting such as client.id=billing.`);
      continue;
    }
    noteOrigin(key, place);
    settings.set(key, value);
  }
  for (const [key, value] of settings) {
    // Java also keeps the quotes, so group.id="billing" silently names a different group.
    if (/^(["']).*\1\s*$/s.test(value))
      printDiagnostic(`${path}: the quotes around ${key} count as part of its value.`);
  }
  return Object.fromEntries(settings);
}

/** As in Kafka's tools: split at the first `=`, unescape nothing, and give a key with no `=` an empty value. */
export function parsePairs(flag: string, pairs: string[] = []): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...value] = pair.split("=");
      // Warnings print unknown keys, so text such as `password:secret` must not be accepted as a key.
      if (!/^[\w.-]+$/.test(key)) throw usageError(`${flag} takes key=value, with no space before the "=".`);
      forgetOrigins([key]);
      return [key, value.join("=")];
    }),
  );
}
