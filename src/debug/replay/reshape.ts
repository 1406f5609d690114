import { errorCodes } from "../../protocol/error-codes.ts";
import type { Field } from "../../protocol/field.ts";
import { eachStruct, isStruct, type Struct } from "../wire/fields.ts";
import type { Message } from "../wire/message.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";

/** The fields in which a message lists its topics, and each topic its partitions. */
type Nesting = readonly [topics: string, partitions: string];

const USUAL: Nesting = ["topics", "partitions"];
const LAYOUTS = new Map<string, { request: Nesting; response: Nesting }>([
  ["Produce", { request: ["topicData", "partitionData"], response: ["responses", "partitionResponses"] }],
  ["ListOffsets", { request: USUAL, response: USUAL }],
  ["OffsetCommit", { request: USUAL, response: USUAL }],
  ["OffsetFetch", { request: ["topics", "partitionIndexes"], response: USUAL }],
  ["OffsetForLeaderEpoch", { request: USUAL, response: USUAL }],
  ["TxnOffsetCommit", { request: USUAL, response: USUAL }],
]);
/** The response for a partition that is not in the capture: a commit succeeds, and OffsetFetch finds no offset. */
const UNRECORDED = new Map<string, object>([
  ["OffsetCommit", {}],
  ["OffsetFetch", { committedOffset: -1n }],
]);
const NO_PARTITION = { errorCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION };

export function isByPartition(api: string): boolean {
  return LAYOUTS.has(api);
}

/**
 * Rebuilds a recorded response for exactly the partitions of a live request, which may group them differently.
 * Partitions that the response lacks are taken from other steps.
 */
export function reshape(request: Message, body: Struct, steps: readonly Step[], names: TopicNames): Struct {
  const layout = LAYOUTS.get(request.api);
  if (!layout) return body;
  const [topicsAsked, partitionsAsked] = layout.request;
  const [topics, partitions] = layout.response;
  const { groupId, [topicsAsked]: asked } = holderOf(request.body as Struct, request);
  if (!asked) return body;

  const own = new Map(answersIn(request.api, body, names));
  const elsewhere = (key: string) => {
    const answerIn = (step: Step | undefined) => new Map(answersIn(request.api, step?.response?.body, names)).get(key);
    return answerIn(steps.find((step) => !step.isUsed && answerIn(step)) ?? steps.findLast(answerIn));
  };
  const answered = (asked as Struct[]).map((topic) => ({
    ...topic,
    [partitions]: (topic[partitionsAsked] as (Struct | number)[]).map(indexOf).map((index) => {
      const key = names.ofPartition(topic, index);
      return own.get(key) ?? elsewhere(key) ?? unrecorded(request.api, index);
    }),
  }));
  const holder = { ...holderOf(body, request), groupId, [topics]: answered };
  // Set the topics both at the top level and in `groups`. Encoding drops the one that the version lacks.
  return { ...body, ...holder, groups: [holder] };
}

/** Each partition's struct in a response, with the partition's name. The structs are not copies. */
export function answersIn<Answer = Struct>(api: string, body: unknown, names: TopicNames): [string, Answer][] {
  const [topics, partitions] = LAYOUTS.get(api)?.response ?? USUAL;
  const answers: [string, Answer][] = [];
  eachStruct(body, (topic, field) => {
    if (field !== topics) return;
    for (const answer of topic[partitions] as Struct[]) {
      answers.push([names.ofPartition(topic, indexOf(answer)), answer as Answer]);
    }
  });
  return answers;
}

/** APIs use different field names for the partition index, so all of them are set. */
function unrecorded(api: string, index: number): Struct {
  return { index, partition: index, partitionIndex: index, ...(UNRECORDED.get(api) ?? NO_PARTITION) };
}

/** Removes the fields that `version` lacks, so that a value recorded in another version can be encoded. */
export function restrict({ type }: Field<unknown, unknown>, value: unknown, version: number): unknown {
  const { element, fields } = type;
  if (element && Array.isArray(value)) return value.map((item) => restrict(element, item, version));
  if (!fields || !isStruct(value)) return value;
  const kept = Object.entries(fields).filter(([, field]) => field.isIn(version));
  return Object.fromEntries(
    kept.map(([name, field]) => {
      const isForbiddenNull = value[name] === null && version < field.traits.nullableSince;
      return [name, isForbiddenNull ? undefined : restrict(field, value[name], version)];
    }),
  );
}

/** From version 8 on, OffsetFetch has its topics inside a list of groups. */
export function holderOf(body: Struct, { api, version }: Message): Struct {
  return api === "OffsetFetch" && version >= 8 ? ((body.groups as Struct[] | undefined)?.[0] ?? {}) : body;
}

function indexOf(partition: Struct | number): number {
  return typeof partition === "number"
    ? partition
    : ((partition.partitionIndex ?? partition.partition ?? partition.index) as number);
}
