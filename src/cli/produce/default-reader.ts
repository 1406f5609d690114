import { isUtf8 } from "node:buffer";
import { safeName } from "../../common/config/key-checks.ts";
import { withLineOf } from "../../common/config/origins.ts";
import { didYouMean } from "../../common/nearest.ts";
import { usageError } from "../flags.ts";
import { parseTopicPattern } from "../topic-pattern.ts";
import type { InputHeader, LineReader } from "./line-reader.ts";

const DEFAULTS = {
  "parse.key": "false",
  "key.separator": "\t",
  "parse.headers": "false",
  "headers.delimiter": "\t",
  "headers.separator": ",",
  "headers.key.separator": ":",
  "ignore.error": "false",
  "null.marker": undefined as string | undefined,
};
type Properties = typeof DEFAULTS;
type Separator = "key.separator" | "headers.delimiter" | "headers.key.separator";

const SPACE = 0x20;

const MUST_DIFFER: [keyof Properties, keyof Properties][] = [
  ["headers.delimiter", "headers.separator"],
  ["headers.delimiter", "headers.key.separator"],
  ["headers.separator", "headers.key.separator"],
  ["null.marker", "key.separator"],
  ["null.marker", "headers.separator"],
  ["null.marker", "headers.delimiter"],
  ["null.marker", "headers.key.separator"],
];

/** Kafka's LineMessageReader: a line is headers, key and value. */
export function defaultReader(given: Record<string, string>, warn: (message: string) => void): LineReader {
  const known = Object.keys(DEFAULTS);
  for (const key of Object.keys(given)) {
    if (known.includes(key)) continue;
    // Users often confuse the older --property with --producer-property.
    const advice = didYouMean(key, known) || " A producer's setting goes with --command-property.";
    warn(withLineOf(given, key, `The reader has no property ${safeName(given, key)}.${advice}`));
  }
  const properties: Properties = { ...DEFAULTS, ...given };
  for (const [one, other] of MUST_DIFFER) {
    if (properties[one] === properties[other]) throw usageError(`${one} and ${other} may not be equal.`);
  }
  const isOn = (key: "parse.key" | "parse.headers" | "ignore.error") => {
    const word = properties[key].trim().toLowerCase();
    if (word !== "true" && word !== "false") warn(`${key} is neither true nor false, so it counts as false.`);
    return word === "true";
  };
  const ignoreError = isOn("ignore.error");
  const keySeparator = isOn("parse.key") ? Buffer.from(properties["key.separator"]) : undefined;
  const headersDelimiter = Buffer.from(properties["headers.delimiter"]);
  const readHeaders = isOn("parse.headers") ? headersReader(properties, ignoreError) : undefined;
  const nullMarker = properties["null.marker"] === undefined ? undefined : Buffer.from(properties["null.marker"]);

  const orNull = (field: Buffer) => (field.length === nullMarker?.length && field.equals(nullMarker) ? null : field);
  const find = (line: Buffer, start: number, separator: Buffer, name: Separator) => {
    // `indexOf` is several times faster with a byte than with a buffer.
    const at = line.indexOf(separator.length === 1 ? (separator[0] as number) : separator, start);
    if (at !== -1 || ignoreError) return at;
    throw notFound(name, properties, "it");
  };
  // Kafka's tool fails on a blank line that lacks a separator. We skip it: it holds no record, and files often end with
  // one.
  const required = ignoreError ? undefined : readHeaders ? headersDelimiter : keySeparator;
  const isBlank = (line: Buffer) => line.every((byte) => byte === SPACE);

  return (line) => {
    if (required && isBlank(line) && !line.includes(required)) return undefined;
    let start = 0;
    let headers: InputHeader[] | undefined;
    let key: Buffer | null = null;
    if (readHeaders) {
      const end = find(line, start, headersDelimiter, "headers.delimiter");
      if (end !== -1) {
        const field = orNull(line.subarray(start, end));
        if (field) headers = readHeaders(field);
        start = end + headersDelimiter.length;
      }
    }
    if (keySeparator) {
      const end = find(line, start, keySeparator, "key.separator");
      if (end !== -1) {
        key = orNull(line.subarray(start, end));
        start = end + keySeparator.length;
      }
    }
    return { key, value: orNull(start === 0 ? line : line.subarray(start)), headers };
  };
}

function notFound(name: Separator, properties: Properties, where: string) {
  const separator = properties[name];
  const shown = separator === "\t" ? "a tab" : `"${separator}"`;
  const advice = separator.includes("\\t")
    ? "\\t is not unescaped here; in a shell, a tab is $'\\t'."
    : `Set the reader property ${name}, or ignore.error=true.`;
  return usageError(`No ${name.replaceAll(".", " ")} (${shown}) found in ${where}. ${advice}`);
}

function headersReader(properties: Properties, ignoreError: boolean): (field: Buffer) => InputHeader[] {
  // The separator is a regular expression, so the headers must be decoded. Latin-1 keeps bytes that are not valid
  // UTF-8.
  const readerFor = (encoding: "utf8" | "latin1") => {
    const recode = (text: string) => Buffer.from(text).toString(encoding);
    const separator = parseSeparator(recode(properties["headers.separator"]));
    const keySeparator = recode(properties["headers.key.separator"]);
    const nullMarker = properties["null.marker"] && recode(properties["null.marker"]);
    const keyOf = (text: string) => {
      if (encoding === "utf8") return text;
      const bytes = Buffer.from(text, encoding);
      if (!isUtf8(bytes)) throw usageError("A header's key is not UTF-8, which Kafka requires.");
      return bytes.toString();
    };
    return (field: Buffer) =>
      split(field.toString(encoding), separator).map((pair, index): InputHeader => {
        const at = pair.indexOf(keySeparator);
        if (at === -1) {
          if (!ignoreError) throw notFound("headers.key.separator", properties, `header ${index + 1}`);
          return { key: keyOf(pair), value: null };
        }
        const [key, value] = [pair.slice(0, at), pair.slice(at + keySeparator.length)];
        if (key === nullMarker) throw usageError("A header's key is the null.marker, but it cannot be null.");
        return { key: keyOf(key), value: value === nullMarker ? null : Buffer.from(value, encoding) };
      });
  };
  const [readText, readBytes] = [readerFor("utf8"), readerFor("latin1")];
  return (field) => (isUtf8(field) ? readText(field) : readBytes(field));
}

function parseSeparator(text: string): RegExp {
  const whole = parseTopicPattern("headers.separator", text);
  // With a pattern that matches the empty string, Java would split the headers into single characters.
  if (whole.test("")) {
    throw usageError("headers.separator is a regular expression, and this one matches nothing at all. Write | as [|].");
  }
  const unanchored = whole.source.slice(1, -1);
  return new RegExp(unanchored, `g${whole.flags}`);
}

/** Java's split, which unlike JavaScript's leaves out captured groups and the empty pieces at the end. */
function split(text: string, separator: RegExp): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (let match = separator.exec(text); match; match = separator.exec(text)) {
    const end = separator.lastIndex;
    if (end > 0) pieces.push(text.slice(start, match.index));
    if (end === match.index) separator.lastIndex++;
    start = end;
  }
  pieces.push(text.slice(start));
  if (pieces.length > 1) while (pieces.at(-1) === "") pieces.pop();
  return pieces;
}
