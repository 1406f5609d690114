import { isDeepStrictEqual } from "node:util";
import { errorCodes } from "../../protocol/error-codes.ts";
import { isTransactional, recordHoldersOf, recordSetOf, splitBatches } from "../wire/batches.ts";
import { mapFields } from "../wire/fields.ts";
import { type Request, type Response, requestOf, responseOf } from "../wire/frame.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { answersIn } from "./reshape.ts";
import type { Step } from "./script.ts";
import { LOOKAHEAD, nextUnused } from "./unused.ts";

type Answer = Response<"Fetch">["responses"][number]["partitions"][number];

/** Fields whose defaults differ between clients and releases. A recorded response is usable whatever they are. */
const IGNORED_FIELDS = ["isolationLevel", "maxBytes", "partitionMaxBytes"];

export function isSameFetch(live: object, recorded: object | null): boolean {
  const comparable = (body: object | null) =>
    mapFields(body, (value, field) => (IGNORED_FIELDS.includes(field) ? 0 : value));
  return isDeepStrictEqual(comparable(live), comparable(recorded));
}

/** Something that a broker had to say about one partition: records, an error, or where else to ask. */
interface PartitionResult {
  readonly key: string;
  /** Its place among the partition's. */
  readonly at: number;
  readonly step: Step;
  readonly answer: Answer;
  /** The offset that was asked for, and the one after the records, if there were any. */
  readonly from: bigint;
  readonly to: bigint | undefined;
  isUsed: boolean;
}

/**
 * One client's recorded fetches, sorted into partitions. Which partitions share a request, and how many come back empty,
 * goes by timing, so a live fetch is answered by its offsets.
 */
export class RecordedFetches {
  /** The isolation level of the recorded requests. */
  readonly isolationLevel: number;
  /** Whether any recorded batch is transactional. If none is, the isolation level changes nothing. */
  readonly hasTransactions: boolean;
  readonly #names: TopicNames;
  readonly #results = new Map<string, PartitionResult[]>();
  readonly #resultsOfStep = new Map<Step, PartitionResult[]>();
  /** By broker. */
  readonly #sessionPartitions = new Map<string | undefined, Set<string>>();
  /** Of each partition, the records that were sent last. */
  readonly #sent = new Map<string, PartitionResult>();
  /** The partitions in which the client has not asked beyond those. It may have dropped them as stale. */
  readonly #unconfirmed = new Set<string>();
  /** Of each partition, how far its log is known to go, and by which step. */
  readonly #reached = new Map<string, { offset: bigint; step: Step }>();
  /** Of each partition, the offsets that other members read, and that a client which is behind has to get across. */
  readonly #gaps = new Map<string, Map<bigint, bigint>>();
  /** Of each partition: where it was first and last asked for, where its records end, and the latest word on it. */
  readonly #ranges = new Map<string, { first: bigint; last: bigint; end?: bigint; answer?: Answer }>();

  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    this.isolationLevel = requestOf("Fetch", steps[0]?.request)?.isolationLevel ?? 0;
    this.hasTransactions = steps.some(
      ({ response }) =>
        response && recordHoldersOf(response).some(({ records }) => [...splitBatches(records)].some(isTransactional)),
    );
    for (const step of steps) {
      // In a session, a request lists only the partitions that have moved.
      for (const topic of requestOf("Fetch", step.request)?.topics ?? []) {
        for (const { partition, fetchOffset } of topic.partitions) {
          const key = this.#names.ofPartition(topic, partition);
          this.#ranges.set(key, { first: fetchOffset, ...this.#ranges.get(key), last: fetchOffset });
        }
      }
      for (const topic of responseOf("Fetch", step.response)?.responses ?? []) {
        for (const answer of topic.partitions)
          this.#addResult(step, this.#names.ofPartition(topic, answer.partitionIndex), answer);
      }
    }
  }

  /** Notes which partitions the client has, and how far it is. In a session, a request lists only what has changed. */
  onRequest({ sessionEpoch, topics, forgottenTopicsData }: Request<"Fetch">, broker: string | undefined): void {
    const keys = (sessionEpoch > 0 && this.#sessionPartitions.get(broker)) || new Set<string>();
    this.#sessionPartitions.set(broker, keys);
    for (const topic of forgottenTopicsData)
      for (const partition of topic.partitions) keys.delete(this.#names.ofPartition(topic, partition));
    for (const topic of topics) {
      for (const { partition, fetchOffset } of topic.partitions) {
        const key = this.#names.ofPartition(topic, partition);
        keys.add(key);
        if (fetchOffset >= (this.#sent.get(key)?.to ?? 0n)) this.#unconfirmed.delete(key);
      }
    }
  }

  /** Whether the client has been given all the records of its partitions that the recorded one had by this step. */
  hasServedUpTo(index: number): boolean {
    const fetched = [...this.#sessionPartitions.values()].flatMap((keys) => [...keys]);
    const isUnsent = ({ step, to }: PartitionResult) => step.index < index && to !== undefined;
    // It may not have fetched yet.
    const keys = fetched.length > 0 ? fetched : [...this.#results.keys()];
    return !keys.some((key) => nextUnused(this.#results.get(key) ?? [], LOOKAHEAD).some(isUnsent));
  }

  /** Records from before this step do not count, for their partition may have been revoked. */
  hasUnconfirmedSince(index: number): boolean {
    return [...this.#unconfirmed].some((key) => (this.#sent.get(key)?.step.index ?? 0) > index);
  }

  /** Notes that the answer of `step` has shown the client an offset of the log. */
  markReached(key: string, offset: bigint, step: Step): void {
    if (step.index >= (this.#reached.get(key)?.step.index ?? 0)) this.#reached.set(key, { offset, step });
  }

  /** A fetch from `from` on gets the records at `to`, as in a compacted log. */
  addGap(key: string, from: bigint, to: bigint): void {
    this.#gaps.set(key, (this.#gaps.get(key) ?? new Map()).set(from, to));
  }

  /** Changes a copy of the answer of `step`. If the log has grown since, its ends would pass for a truncation. */
  extendEpochs(body: object, step: Step): void {
    for (const [key, answer] of answersIn<{ endOffset: bigint }>("OffsetForLeaderEpoch", body, this.#names)) {
      const reached = this.#reached.get(key);
      if (reached && reached.step.index > step.index && answer.endOffset < reached.offset) {
        answer.endOffset = reached.offset;
      }
    }
  }

  /** For a step that was replayed as it is. */
  markServed(step: Step): void {
    for (const result of this.#resultsOfStep.get(step) ?? []) this.#send(result);
  }

  /** Answers from the steps before `horizon`. It declines sessions, so every request says all that it wants. */
  answer(
    request: Request<"Fetch">,
    broker: string | undefined,
    firstFutureIndex: number,
    differs: (what: string) => void,
  ) {
    let hasResults = false;
    const responses = request.topics.map((topic) => ({
      topic: topic.topic,
      topicId: topic.topicId,
      partitions: topic.partitions.map(({ partition, fetchOffset }) => {
        const key = this.#names.ofPartition(topic, partition);
        const result = this.#take(key, fetchOffset, broker, firstFutureIndex);
        hasResults ||= result !== undefined;
        return result ?? this.#emptyResponse(key, partition, fetchOffset, differs);
      }),
    }));
    return { hasResults, body: { responses } };
  }

  #take(key: string, offset: bigint, broker: string | undefined, firstFutureIndex: number): Answer | undefined {
    const all = this.#results.get(key) ?? [];
    const fits = ({ step, from, to, isUsed }: PartitionResult) =>
      step.index < firstFutureIndex &&
      (to === undefined
        ? !isUsed && from === offset && (broker ?? step.request.broker) === step.request.broker
        : from <= offset && offset < to);
    const isInLog = offset < (this.#ranges.get(key)?.end ?? 0n);
    // A client that reads again goes on from the records that it was sent last.
    const at = this.#sent.get(key)?.at ?? 0;
    const again = () => all.slice(at, at + LOOKAHEAD).find(fits) ?? all.findLast(fits);
    const result = nextUnused(all, LOOKAHEAD).find(fits) ?? (isInLog ? again() : undefined);
    if (result) return this.#send(result);
    const gap = [...(this.#gaps.get(key) ?? [])].find(([from, to]) => from <= offset && offset < to);
    return gap && this.#take(key, gap[1], broker, firstFutureIndex);
  }

  #send(result: PartitionResult): Answer {
    result.isUsed = true;
    if (result.to !== undefined) {
      this.#sent.set(result.key, result);
      this.#unconfirmed.add(result.key);
      this.markReached(result.key, result.to, result.step);
    }
    return result.answer;
  }

  #emptyResponse(
    key: string,
    partitionIndex: number,
    offset: bigint,
    differs: (what: string) => void,
  ): Partial<Answer> {
    const range = this.#ranges.get(key);
    const isKnown = range && (offset === range.last || (range.first <= offset && offset <= (range.end ?? range.first)));
    if (!isKnown)
      differs(range ? `the capture has no records of ${key} at offset ${offset}` : `the capture never fetches ${key}`);
    // The end of the log is not given away before its records are.
    const logStartOffset = range?.answer?.logStartOffset ?? -1n;
    return {
      partitionIndex,
      highWatermark: offset,
      lastStableOffset: offset,
      logStartOffset,
      records: new Uint8Array(0),
    };
  }

  #addResult(step: Step, key: string, answer: Answer): void {
    const range = this.#ranges.get(key);
    const to = answer.records ? recordSetOf(answer.records).nextOffset() : undefined;
    const { errorCode, preferredReadReplica, divergingEpoch, records } = answer;
    if (range && errorCode === errorCodes.NONE) range.answer = answer;
    const isResult =
      errorCode !== errorCodes.NONE || preferredReadReplica >= 0 || divergingEpoch.epoch >= 0 || records?.length;
    if (!isResult) return;
    const all = this.#results.get(key) ?? [];
    this.#results.set(key, all);
    const result = { key, at: all.length, step, answer, from: range?.last ?? 0n, to, isUsed: false };
    all.push(result);
    const ofStep = this.#resultsOfStep.get(step) ?? [];
    this.#resultsOfStep.set(step, ofStep);
    ofStep.push(result);
    if (range && to !== undefined && to > (range.end ?? 0n)) range.end = to;
  }
}
