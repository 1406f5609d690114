import { describePath, type Path } from "../../protocol/path.ts";
import { Batches, expandBody } from "../text/expand-body.ts";
import { showValue } from "../text/values.ts";
import { isStruct } from "../wire/fields.ts";
import type { Message } from "../wire/message.ts";
import type { TopicNames } from "../wire/topic-names.ts";

/** Fields that differ from run to run, or with the client's software, and do not change the answer. */
const IGNORED_FIELDS = new Set([
  "authBytes",
  "clientSoftwareVersion",
  "reason",
  "timeoutMs",
  "isolationLevel",
  "currentLeaderEpoch",
  "committedLeaderEpoch",
  "includeClusterAuthorizedOperations",
]);

export type Normalized = string | Normalized[] | { [field: string]: Normalized };

/** Normalizes a request so that equivalent requests are equal: arrays are sorted, and topic ids become names. */
export function normalize(request: Message, names: TopicNames): Normalized {
  const reduce = (value: unknown, field: string): Normalized => {
    if (value instanceof Batches) return recordsIn(value).map((record) => reduce(record, field));
    if (Array.isArray(value)) {
      const items = value.map((item) => reduce(item, field)).map((item) => [JSON.stringify(item), item] as const);
      return items.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
    }
    if (!isStruct(value)) return showValue(value, field);
    const { name, topic, topicId, ...rest } = value;
    const fields = topicId === undefined ? value : { topic: names.of(value), ...rest };
    const kept = Object.entries(fields).filter(([each]) => !IGNORED_FIELDS.has(each));
    return Object.fromEntries(kept.map(([each, inner]) => [each, reduce(inner, each)]));
  };
  return request.body
    ? reduce(expandBody(request, request.body), "")
    : showValue(request.bytes.subarray(request.bodyAt), "");
}

/** Describes the first difference between two requests. */
export function differenceOf(live: Normalized, recorded: Normalized, path: Path = []): string | undefined {
  const place = describePath(path) || "its body";
  if (typeof live === "string" || typeof recorded === "string" || sizeOf(live) !== sizeOf(recorded)) {
    return live === recorded ? undefined : `${place} is ${brief(live)}, and the capture has ${brief(recorded)}`;
  }
  for (const [step, value] of Object.entries(live)) {
    const other = (recorded as Record<string, Normalized>)[step] ?? "nothing";
    const difference = differenceOf(value, other, [...path, Array.isArray(live) ? Number(step) : step]);
    if (difference) return difference;
  }
  return undefined;
}

function sizeOf(normalized: object): number {
  return Object.keys(normalized).length;
}

function brief(normalized: Normalized): string {
  const show = (value: Normalized): string => {
    if (typeof value === "string") return value;
    if (Array.isArray(value)) return `[${value.map(show).join(", ")}]`;
    return `{ ${Object.entries(value)
      .map(([field, each]) => `${field}: ${show(each)}`)
      .join(", ")} }`;
  };
  const text = show(normalized);
  return text.length > 200 ? `${text.slice(0, 200)}...` : text;
}

/** The records without their timestamps, which depend on the producer's clock. */
function recordsIn(batches: Batches): object[] {
  return [...batches].flatMap(({ records = [] }) =>
    records.map(({ key, value, headers }) => ({ key, value, headers })),
  );
}
