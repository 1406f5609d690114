import { isBytes } from "../../common/bytes.ts";
import { errorCodes, errorName } from "../../protocol/error-codes.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { countRecords, isCutOff, readBatch, recordHoldersOf, splitBatches } from "./batches.ts";
import { embeddedCodec } from "./embedded.ts";
import { eachStruct, isErrorField, type Struct } from "./fields.ts";
import { type Exchange, type Frame, framesOf } from "./frame.ts";
import type { TopicNames } from "./topic-names.ts";

/** What an exchange is about, and what went wrong in it. */
export interface Summary {
  readonly topics: Set<string>;
  readonly groups: Set<string>;
  readonly transactionalIds: Set<string>;
  /** The names of its error codes, and MALFORMED, CORRUPT_BATCH, NO_ANSWER or NOT_DECODED. */
  readonly errors: Set<string>;
  /** For an error code, the first message that the broker sent with it. */
  readonly messages: Map<string, string>;
  records: number;
  /** For a share consumer, how many offsets were "acquired", "accepted" and so on. */
  readonly offsets: Map<string, bigint>;
}

export const [MALFORMED, CORRUPT_BATCH, NO_ANSWER] = ["MALFORMED", "CORRUPT_BATCH", "NO_ANSWER"];
/** There is no codec for the API or its version, so nobody can say that the exchange went well. */
export const NOT_DECODED = "NOT_DECODED";

// Kafka's schemas use many different field names for topics and groups.
const TOPIC_FIELDS = new Set(["topic", "topicName", "topics", "topicNames", "subscribedTopicNames"]);
const HOLDERS_OF_TOPICS = /topic|^responses$|^results$/i;
const GROUP_FIELDS = new Set(["groupId", "groups", "groupIds", "groupsNames"]);
const TRANSACTION_FIELDS = new Set(["transactionalId", "v3AndBelowTransactionalId"]);
const COORDINATOR_KEYS = new Set(["key", "coordinatorKeys"]);
/** By acknowledge type. 0 is a gap, which holds no record. */
const ACKNOWLEDGED = [undefined, "accepted", "released", "rejected", "renewed"];
const [GROUP_KEY_TYPE, TOPIC_RESOURCE] = [0, 2];

export function summarize(exchange: Exchange, names: TopicNames): Summary {
  const summary: Summary = {
    topics: new Set(),
    groups: new Set(),
    transactionalIds: new Set(),
    errors: new Set(),
    messages: new Map(),
    records: 0,
    offsets: new Map(),
  };
  for (const frame of framesOf(exchange)) {
    if (frame.error) summary.errors.add(MALFORMED);
    if (lacksCodec(frame)) summary.errors.add(NOT_DECODED);
    const visit = (struct: Struct, holder: string) => {
      for (const field in struct) note(summary, struct, field, holder, names);
      if (holder === "acquiredRecords" || holder === "acknowledgementBatches") countOffsets(summary, struct);
      for (const embedded of embeddedIn(frame, struct)) eachStruct(embedded, visit);
    };
    eachStruct(frame.body, visit);
    for (const { records } of recordHoldersOf(frame)) {
      for (const batch of splitBatches(records)) {
        summary.records += countRecords(batch);
        // A Fetch response may end in the middle of a batch, but a Produce request may not.
        const isBad = isCutOff(batch) ? frame.direction === "request" : readBatch(batch).error;
        if (isBad) summary.errors.add(CORRUPT_BATCH);
      }
    }
  }
  if (exchange.unanswered && exchange.unanswered !== "its answer was not captured" && !isCutShort(exchange))
    summary.errors.add(NO_ANSWER);
  return summary;
}

export function lacksCodec({ body, error, version }: Frame): boolean {
  return !body && !error && version >= 0;
}

/** Unlike `errorName`, this shows an unknown code by its number and not as UNKNOWN_SERVER_ERROR. */
export function describeErrorCode(code: number): string {
  return errorCodes[errorName(code)] === code ? errorName(code) : `ERROR_${code}`;
}

/** Whether this is a Fetch that was still within its `maxWaitMs`. A consumer nearly always has one when it closes. */
function isCutShort({ request, unanswered, time }: Exchange): boolean {
  const maxWaitMs = (request?.body as { maxWaitMs?: number } | null)?.maxWaitMs;
  if (!request || maxWaitMs === undefined || unanswered === "the broker hung up") return false;
  return time - request.time < maxWaitMs + 1000;
}

function note(summary: Summary, struct: Struct, field: string, holder: string, names: TopicNames) {
  const { topics, groups, transactionalIds } = summary;
  const value = struct[field];
  if (typeof value === "number") {
    if (value !== errorCodes.NONE && isErrorField(field)) noteError(summary, describeErrorCode(value), struct, field);
    return;
  }
  if (TRANSACTION_FIELDS.has(field)) {
    if (typeof value === "string" && value !== "") transactionalIds.add(value);
    return;
  }
  if (field === "topicId") {
    if (value !== ZERO_UUID) topics.add(names.of(struct));
    return;
  }
  const isTopic =
    TOPIC_FIELDS.has(field) ||
    (field === "name" && HOLDERS_OF_TOPICS.test(holder)) ||
    (field === "resourceName" && struct.resourceType === TOPIC_RESOURCE);
  const isGroup = GROUP_FIELDS.has(field) || (COORDINATOR_KEYS.has(field) && struct.keyType === GROUP_KEY_TYPE);
  if (!isTopic && !isGroup) return;
  for (const each of [value].flat()) if (typeof each === "string" && each !== "") (isTopic ? topics : groups).add(each);
}

/** A range of acknowledgements has one type for all its offsets, or one for each. */
function countOffsets({ offsets }: Summary, range: Struct): void {
  const { firstOffset, lastOffset, acknowledgeTypes } = range as {
    firstOffset: bigint;
    lastOffset: bigint;
    acknowledgeTypes?: number[];
  };
  const words = acknowledgeTypes?.map((type) => ACKNOWLEDGED[type]) ?? ["acquired"];
  const each = words.length === 1 ? lastOffset - firstOffset + 1n : 1n;
  for (const word of words) if (word) offsets.set(word, (offsets.get(word) ?? 0n) + each);
}

function noteError({ errors, messages }: Summary, error: string, struct: Struct, field: string): void {
  errors.add(error);
  if (messages.has(error)) return;
  // For a rejected batch, the reason is with the first bad record, and the partition's message only points there.
  const [badRecord] = (struct.recordErrors ?? []) as Struct[];
  const message = badRecord?.batchIndexErrorMessage ?? struct[field.replace(/Code$/, "Message")];
  const isBlanked = typeof message !== "string" || /^\**$/.test(message);
  if (!isBlanked) messages.set(error, message);
}

function embeddedIn(frame: Frame, struct: Struct): object[] {
  if (!frame.api.includes("Group")) return [];
  return Object.entries(struct).flatMap(([field, value]) =>
    isBytes(value) ? (embeddedCodec(frame, field, value)?.decode(value) ?? []) : [],
  );
}
