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

/**
 * One partition's part of a recorded Fetch response that has records, an error, a preferred replica or a diverging
 * epoch.
 */
interface PartitionResult {
  readonly key: string;
  /** Its index among the partition's results. */
  readonly at: number;
  readonly step: Step;
  readonly answer: Answer;
  /** `from` is the fetch offset. `to` is the offset after the records, or undefined if there were none. */
  readonly from: bigint;
  readonly to: bigint | undefined;
  isUsed: boolean;
}

/**
 * One client's recorded fetches, by partition. Timing decides which partitions are in a request and how many responses
 * are empty, so a live Fetch is answered by its offsets and not by its position in the capture.
 */
export class RecordedFetches {
  /** The isolation level of the recorded requests. */
  readonly isolationLevel: number;
  /** Whether any recorded batch is transactional. If none is, the isolation level changes nothing. */
  readonly hasTransactions: boolean;
  readonly #names: TopicNames;
  readonly #results = new Map<string, PartitionResult[]>();
  readonly #resultsOfStep = new Map<Step, PartitionResult[]>();
  /** By broker, the partitions that the live client is fetching. */
  readonly #sessionPartitions = new Map<string | undefined, Set<string>>();
  /** By partition, the records that were sent last. */
  readonly #sent = new Map<string, PartitionResult>();
  /** Partitions in which the client has not fetched beyond `#sent`. It may have dropped those records as stale. */
  readonly #unconfirmed = new Set<string>();
  /** By partition, the latest log offset that the client has been shown, and the step that showed it. */
  readonly #reached = new Map<string, { offset: bigint; step: Step }>();
  /**
   * By partition, the offset ranges that other members read. The capture lacks them, so the live client must skip them.
   */
  readonly #gaps = new Map<string, Map<bigint, bigint>>();
  /**
   * By partition: the first and last recorded fetch offsets, the end of the records, and the last response with no
   * error.
   */
  readonly #ranges = new Map<string, { first: bigint; last: bigint; end?: bigint; answer?: Answer }>();

  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    this.isolationLevel = requestOf("Fetch", steps[0]?.request)?.isolationLevel ?? 0;
    this.hasTransactions = steps.some(
      ({ response }) =>
        response && recordHoldersOf(response).some(({ records }) => [...splitBatches(records)].some(isTransactional)),
    );
    for (const step of steps) {
      // In a fetch session, a request lists only the partitions whose offsets have changed.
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

  /** Tracks the live client's partitions and offsets. In a fetch session, a request lists only what has changed. */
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

  /** Whether the live client has been sent all records of its partitions that were recorded before step `index`. */
  hasServedUpTo(index: number): boolean {
    const fetched = [...this.#sessionPartitions.values()].flatMap((keys) => [...keys]);
    const isUnsent = ({ step, to }: PartitionResult) => step.index < index && to !== undefined;
    // If the client has not fetched yet, check every recorded partition.
    const keys = fetched.length > 0 ? fetched : [...this.#results.keys()];
    return !keys.some((key) => nextUnused(this.#results.get(key) ?? [], LOOKAHEAD).some(isUnsent));
  }

  /** Ignores records from before step `index`, because their partition may have been revoked. */
  hasUnconfirmedSince(index: number): boolean {
    return [...this.#unconfirmed].some((key) => (this.#sent.get(key)?.step.index ?? 0) > index);
  }

  /** Records that the response of `step` has shown the client this offset of the log. */
  markReached(key: string, offset: bigint, step: Step): void {
    if (step.index >= (this.#reached.get(key)?.step.index ?? 0)) this.#reached.set(key, { offset, step });
  }

  /** A fetch at an offset from `from` up to `to` gets the records at `to`, as in a compacted log. */
  addGap(key: string, from: bigint, to: bigint): void {
    this.#gaps.set(key, (this.#gaps.get(key) ?? new Map()).set(from, to));
  }

  /**
   * Raises the end offsets in `body`, a copy of the OffsetForLeaderEpoch response of `step`. If the client has seen
   * later offsets since, the recorded end offsets would look like log truncation.
   */
  extendEpochs(body: object, step: Step): void {
    for (const [key, answer] of answersIn<{ endOffset: bigint }>("OffsetForLeaderEpoch", body, this.#names)) {
      const reached = this.#reached.get(key);
      if (reached && reached.step.index > step.index && answer.endOffset < reached.offset) {
        answer.endOffset = reached.offset;
      }
    }
  }

  /** Marks the results of a step as sent, when its response was replayed unchanged. */
  markServed(step: Step): void {
    for (const result of this.#resultsOfStep.get(step) ?? []) this.#send(result);
  }

  /**
   * Builds a response from the steps before `firstFutureIndex`. It opens no fetch session, so every request is a full
   * fetch.
   */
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
    // If the client reads records again, search first from the records that it was sent last.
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
    // Report the fetch offset as the high watermark, so that the client sees no end offset beyond the records that it
    // has.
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
