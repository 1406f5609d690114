import { parseProperties } from "../index.ts";
import { usageError } from "./flags.ts";
import { forgetOrigins, noteOrigin } from "./origins.ts";
import { printDiagnostic } from "./stderr.ts";
import { parseTextFile } from "./text-file.ts";

const COMMENT = /^\s*[#!]/;
/** Every key of Kafka's has this form. What has not may be a secret that strayed onto a line of its own. */
const KEY = /^(?:[a-z]+|[a-z][\w-]*(?:\.[\w-]+)+)$/;

export function readPropertiesFile(path: string | undefined): Record<string, string> {
  if (path === undefined) return {};
  const [properties, keys] = parseTextFile(path, COMMENT, (text) => [parseProperties(text), keysOf(text)] as const);
  for (const [line, key] of keys.filter(([, key]) => Object.hasOwn(properties, key))) {
    const place = `${path}, line ${line}`;
    if (KEY.test(key)) noteOrigin(key, place);
    else printDiagnostic(`${place} is passed over: it is neither a # comment nor a setting such as client.id=billing.`);
  }
  const settings = Object.entries(properties).filter(
    ([key]) => KEY.test(key) || !keys.some(([, each]) => each === key),
  );
  for (const [key, value] of settings) {
    // Java reads them so too, and group.id="billing" is quietly another group.
    if (/^(["']).*\1\s*$/s.test(value))
      printDiagnostic(`${path}: the quotes around ${key} count as part of its value.`);
  }
  return Object.fromEntries(settings);
}

/** The number of each line on which a property starts, and its key as it is written there. */
function keysOf(text: string): [line: number, key: string][] {
  const keys: [number, string][] = [];
  let goesOn = false;
  for (const [at, line] of text
    .replace(/^\uFEFF/, "")
    .split(/\r\n?|\n/)
    .entries()) {
    const key = /^[ \t\f]*(?![ \t\f#!]|$)([^ \t\f=:]*)/.exec(line)?.[1];
    if (!goesOn && key === undefined) continue;
    if (!goesOn) keys.push([at + 1, key as string]);
    goesOn = line.replaceAll("\\\\", "").endsWith("\\");
  }
  return keys;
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
