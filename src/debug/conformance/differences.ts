import { SIZE_BYTES } from "../../network/frame-splitter.ts";
import { describePath, type Path } from "../../protocol/path.ts";
import { Reader } from "../../protocol/reader.ts";
import { showSpan } from "../text/values.ts";
import { isStruct, type Struct } from "../wire/fields.ts";
import { readRequest, sized } from "../wire/message.ts";
import { type Span, traceSpans } from "../wire/spans.ts";
import type { Case } from "./cases.ts";

/** How many bytes are shown on each side of the first that differs. */
const CONTEXT_BYTES = 8;

/** Describes how a program's answer differs from the expected one, as lines of text. Empty if the answer is right. */
export function differencesOf({ answer: expected, layout }: Case, answer: Struct): string[] {
  if (expected === undefined) return "error" in answer ? [] : ["Java refuses this, and the program gave no error"];
  if ("error" in answer) return [`the program refused it: ${brief(answer.error)}`];
  if (typeof expected.bytes === "string" && typeof answer.bytes === "string") {
    if (!/^(?:[\da-f]{2})*$/i.test(answer.bytes)) return [`bytes is not hex: ${brief(answer.bytes)}`];
    return differingByte(Buffer.from(expected.bytes, "hex"), Buffer.from(answer.bytes, "hex"), layout);
  }
  return Object.keys(expected).flatMap((key) => differingValue(expected[key], answer[key], [key]) ?? []);
}

function differingByte(expected: Buffer, given: Buffer, layout: Case["layout"]): string[] {
  if (expected.equals(given)) return [];
  const found = expected.findIndex((byte, index) => byte !== given[index]);
  const at = found < 0 ? expected.length : found;
  const spans: Span[] = [];
  if (layout) {
    const reader = new Reader(expected.subarray(layout.start), "vector");
    traceSpans(reader, spans, layout.start);
    layout.body.read(reader, layout.format);
  } else {
    spans.push(...requestHeaderSpans(expected));
  }
  const span = spans.find(({ start, end }) => start <= at && at < end);
  const elsewhere = found < 0 ? "after the end of the message" : "in the version";
  const place = span ? `in ${describePath(span.path) || "the body"}, which is ${showSpan(span)}` : elsewhere;
  const start = Math.max(0, at - CONTEXT_BYTES);
  const around = (bytes: Buffer) => bytes.toString("hex", start, at + CONTEXT_BYTES).replace(/..(?=.)/g, "$& ");
  return [
    `byte ${at} differs, ${place}`,
    `  expected  ${around(expected)}`,
    `  given     ${around(given)}`,
    `            ${" ".repeat(3 * (at - start))}^^`,
  ];
}

function requestHeaderSpans(header: Uint8Array): Span[] {
  const spans: Span[] = [];
  readRequest(sized(header), (reader) => traceSpans(reader, spans, -SIZE_BYTES));
  return spans;
}

function differingValue(expected: unknown, given: unknown, path: Path): string | undefined {
  const isAlike = Array.isArray(expected) ? Array.isArray(given) : isStruct(expected) && isStruct(given);
  if (!isAlike) {
    return expected === given
      ? undefined
      : `${describePath(path)} should be ${brief(expected)}, and is ${brief(given)}`;
  }
  const [ours, theirs] = [expected as Struct, given as Struct];
  for (const key of new Set([...Object.keys(ours), ...Object.keys(theirs)])) {
    const difference = differingValue(ours[key], theirs[key], [...path, Array.isArray(expected) ? Number(key) : key]);
    if (difference) return difference;
  }
  return undefined;
}

export function brief(value: unknown): string {
  const text = JSON.stringify(value) ?? "absent";
  return text.length > 120 ? `${text.slice(0, 120)}...` : text;
}
