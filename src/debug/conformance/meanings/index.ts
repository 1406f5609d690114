// What the schema says beyond the codecs. Only `kafka-wire schema` loads it, so no client pays for the words.
import { ADMIN } from "./admin.ts";
import { COMMON } from "./common.ts";
import { GROUPS } from "./groups.ts";
import { RECORDS } from "./records.ts";

/** Where a field is. */
export interface Place {
  /** The API, or the type of record. */
  readonly owner: string;
  /** The field that holds its struct. At the top of a message: "request", "response", "key" or "value". */
  readonly parent: string;
  /** The name of its struct. */
  readonly structName: string;
}

export const MEANINGS: Record<string, string> = { ...COMMON, ...RECORDS, ...GROUPS, ...ADMIN };

/** What one struct in a field is, where the singular of the field's name does not say. Bindings rely on these names. */
const NOUNS: Record<string, string> = {
  "Produce.responses": "Topic",
  "Fetch.responses": "Topic",
  "ShareFetch.responses": "Topic",
  "ShareAcknowledge.responses": "Topic",
  responses: "Result",
  topicData: "Topic",
  v3AndBelowTopics: "Topic",
  resultsByTopicV3AndBelow: "Topic",
  topicPartitions: "Topic",
  forgottenTopicsData: "ForgottenTopic",
  partitionData: "Partition",
  partitionResponses: "Partition",
  partitionResult: "Partition",
  resultsByPartition: "Partition",
  partitionsByUserEndpoint: "Endpoint",
  partitionsPendingRevocation: "PendingRevocation",
  status: "Status",
};

/** The most specific key that `table` has for a field. */
export function keyIn(table: object, { owner, parent }: Place, field: string): string | undefined {
  const keys = [`${owner}.${parent}.${field}`, `${owner}.${field}`, `${parent}.${field}`, field];
  return keys.find((key) => Object.hasOwn(table, key));
}

export function meaningOf(place: Place, field: string): string | undefined {
  return MEANINGS[keyIn(MEANINGS, place, field) ?? field];
}

/** The place of the fields inside `field`. Their struct's name continues the outer one's: FetchResponseTopic. */
export function inside(place: Place, field: string): Place {
  const singular = field.replace(/ies$/, "y").replace(/(?<=ch)es$|s$/, "");
  const noun = NOUNS[keyIn(NOUNS, place, field) ?? field] ?? capitalized(singular);
  return { owner: place.owner, parent: field, structName: place.structName + noun };
}

/** The place of the fields at the top of a message. */
export function topOf(owner: string, part: string, prefix = ""): Place {
  return { owner, parent: part, structName: prefix + capitalized(owner) + capitalized(part) };
}

function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
