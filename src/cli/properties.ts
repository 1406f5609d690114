import { propertiesIn } from "../common/config/properties.ts";
import { usageError } from "./flags.ts";
import { forgetOrigins, noteOrigin } from "./origins.ts";
import { printDiagnostic } from "./stderr.ts";
import { parseTextFile } from "./text-file.ts";

const COMMENT = /^\s*[#!]/;
/** Every key of Kafka's has this form. What has not may be a secret that strayed onto a line of its own. */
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
    // Java reads them so too, and group.id="billing" is quietly another group.
    if (/^(["']).*\1\s*$/s.test(value))
      printDiagnostic(`${path}: the quotes around ${key} count as part of its value.`);
  }
  return Object.fromEntries(settings);
}

/** As in Kafka's tools, the first `=` divides, nothing is unescaped, and a bare key has an empty value. */
export function parsePairs(flag: string, pairs: string[] = []): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...value] = pair.split("=");
      // Unknown keys are named in warnings, and `password:secret` must not become one.
      if (!/^[\w.-]+$/.test(key)) throw usageError(`${flag} takes key=value, with no space before the "=".`);
      forgetOrigins([key]);
      return [key, value.join("=")];
    }),
  );
}
