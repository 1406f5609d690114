import { nameOf } from "../../common/topic-partition.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { Field } from "../../protocol/field.ts";
import { eachStruct, isStruct, type Struct } from "../wire/fields.ts";
import type { Message } from "../wire/message.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";

/** Where each API has its topics and their partitions: in the request, then in the response. */
const LAYOUTS = new Map([
  ["Produce", ["topicData", "partitionData", "responses", "partitionResponses"]],
  ["ListOffsets", ["topics", "partitions", "topics", "partitions"]],
  ["OffsetCommit", ["topics", "partitions", "topics", "partitions"]],
  ["OffsetFetch", ["topics", "partitionIndexes", "topics", "partitions"]],
  ["OffsetForLeaderEpoch", ["topics", "partitions", "topics", "partitions"]],
  ["TxnOffsetCommit", ["topics", "partitions", "topics", "partitions"]],
]);

/** What a partition gets that the capture says nothing of: a commit is taken, and none is found. */
const UNRECORDED = new Map<string, object>([
  ["OffsetCommit", {}],
  ["OffsetFetch", { committedOffset: -1n }],
]);
const NO_PARTITION = { errorCode: errorCodes.UNKNOWN_TOPIC_OR_PARTITION };

export function isByPartition(api: string): boolean {
  return LAYOUTS.has(api);
}

/**
 * Makes a recorded body answer for exactly the partitions of a live request, which may have grouped them otherwise. What
 * the body lacks is taken from the other steps.
 */
export function reshape(request: Message, body: Struct, steps: readonly Step[], names: TopicNames): Struct {
  const [topicsAsked = "", partitionsAsked = "", topics = "", partitions = ""] = LAYOUTS.get(request.api) ?? [];
  const asked = holderOf(request.body as Struct, request)[topicsAsked] as Struct[] | null | undefined;
  if (!asked) return body;
  const answersIn = (response: object | null | undefined) => {
    const answers = new Map<string, Struct>();
    eachStruct(response, (topic, field) => {
      for (const answer of field === topics ? (topic[partitions] as Struct[]) : []) {
        answers.set(nameOf({ topic: names.of(topic), partition: indexOf(answer) }), answer);
      }
    });
    return answers;
  };
  const own = answersIn(body);
  const elsewhere = (key: string) => {
    const has = ({ response }: Step) => answersIn(response?.body).has(key);
    return answersIn((steps.find((step) => !step.isUsed && has(step)) ?? steps.findLast(has))?.response?.body).get(key);
  };
  const answered = asked.map((topic) => ({
    ...topic,
    [partitions]: (topic[partitionsAsked] as (Struct | number)[]).map((each) => {
      const index = indexOf(each);
      const key = nameOf({ topic: names.of(topic), partition: index });
      const unknown = {
        index,
        partition: index,
        partitionIndex: index,
        ...(UNRECORDED.get(request.api) ?? NO_PARTITION),
      };
      return own.get(key) ?? elsewhere(key) ?? unknown;
    }),
  }));
  const { groupId } = holderOf(request.body as Struct, request);
  const holder = { ...holderOf(body, request), groupId, [topics]: answered };
  // Whichever of the two places the version lacks is dropped when it is encoded.
  return { ...body, ...holder, groups: [holder] };
}

/** A value without the fields that a version lacks, so that it can be encoded in another than it was recorded in. */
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
function holderOf(body: Struct, { api, version }: Message): Struct {
  return api === "OffsetFetch" && version >= 8 ? ((body.groups as Struct[] | undefined)?.[0] ?? {}) : body;
}

function indexOf(partition: Struct | number): number {
  return typeof partition === "number"
    ? partition
    : ((partition.partitionIndex ?? partition.partition ?? partition.index) as number);
}
