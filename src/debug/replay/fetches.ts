import { errorCodes } from "../../protocol/error-codes.ts";
import { recordSetOf } from "../wire/batches.ts";
import { type Request, type Response, requestOf, responseOf } from "../wire/frame.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";
import { LOOKAHEAD, nextUnused } from "./unused.ts";

type Answer = Response<"Fetch">["responses"][number]["partitions"][number];

/** Something that a broker had to say about one partition: records, an error, or where else to ask. */
interface News {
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
export class Fetches {
  readonly #names: TopicNames;
  readonly #news = new Map<string, News[]>();
  readonly #newsOfStep = new Map<Step, News[]>();
  /** By broker. */
  readonly #wanted = new Map<string | undefined, Set<string>>();
  /** Of each partition: where it was first and last asked for, where its records end, and the latest word on it. */
  readonly #ends = new Map<string, { first: bigint; last: bigint; end?: bigint; answer?: Answer }>();

  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    for (const step of steps) {
      // In a session, a request lists only the partitions that have moved.
      for (const topic of requestOf("Fetch", step.request)?.topics ?? []) {
        for (const { partition, fetchOffset } of topic.partitions) {
          const key = this.#names.ofPartition(topic, partition);
          this.#ends.set(key, { first: fetchOffset, ...this.#ends.get(key), last: fetchOffset });
        }
      }
      for (const topic of responseOf("Fetch", step.response)?.responses ?? []) {
        for (const answer of topic.partitions)
          this.#note(step, this.#names.ofPartition(topic, answer.partitionIndex), answer);
      }
    }
  }

  /** Notes which partitions the client has. In a session, a request lists only what has changed. */
  follow({ sessionEpoch, topics, forgottenTopicsData }: Request<"Fetch">, broker: string | undefined): void {
    const keys = (sessionEpoch > 0 && this.#wanted.get(broker)) || new Set<string>();
    this.#wanted.set(broker, keys);
    for (const topic of forgottenTopicsData)
      for (const partition of topic.partitions) keys.delete(this.#names.ofPartition(topic, partition));
    for (const topic of topics)
      for (const { partition } of topic.partitions) keys.add(this.#names.ofPartition(topic, partition));
  }

  /** Whether the client has been given all the records of its partitions that the recorded one had by this step. */
  hasServedUpTo(index: number): boolean {
    const wanted = [...this.#wanted.values()].flatMap((keys) => [...keys]);
    const isOwed = ({ step, to }: News) => step.index < index && to !== undefined;
    // It may not have fetched yet.
    const keys = wanted.length > 0 ? wanted : [...this.#news.keys()];
    return !keys.some((key) => nextUnused(this.#news.get(key) ?? [], LOOKAHEAD).some(isOwed));
  }

  /** For a step that was replayed as it is. */
  markServed(step: Step): void {
    for (const news of this.#newsOfStep.get(step) ?? []) news.isUsed = true;
  }

  /** Answers from the steps before `horizon`. It declines sessions, so every request says all that it wants. */
  answer(request: Request<"Fetch">, broker: string | undefined, horizon: number, differs: (what: string) => void) {
    let hasNews = false;
    const responses = request.topics.map((topic) => ({
      topic: topic.topic,
      topicId: topic.topicId,
      partitions: topic.partitions.map(({ partition, fetchOffset }) => {
        const key = this.#names.ofPartition(topic, partition);
        const news = this.#take(key, fetchOffset, broker, horizon);
        hasNews ||= news !== undefined;
        return news ?? this.#nothingNew(key, partition, fetchOffset, differs);
      }),
    }));
    return { hasNews, body: { responses } };
  }

  #take(key: string, offset: bigint, broker: string | undefined, horizon: number): Answer | undefined {
    const all = this.#news.get(key) ?? [];
    const fits = ({ step, from, to, isUsed }: News) =>
      step.index < horizon &&
      (to === undefined
        ? !isUsed && from === offset && (broker ?? step.request.broker) === step.request.broker
        : from <= offset && offset < to);
    const isInLog = offset < (this.#ends.get(key)?.end ?? 0n);
    const news = nextUnused(all, LOOKAHEAD).find(fits) ?? (isInLog ? all.findLast(fits) : undefined);
    if (news) news.isUsed = true;
    return news?.answer;
  }

  #nothingNew(key: string, partitionIndex: number, offset: bigint, differs: (what: string) => void): Partial<Answer> {
    const ends = this.#ends.get(key);
    const isKnown = ends && (offset === ends.last || (ends.first <= offset && offset <= (ends.end ?? ends.first)));
    if (!isKnown)
      differs(ends ? `the capture has no records of ${key} at offset ${offset}` : `the capture never fetches ${key}`);
    // The end of the log is not given away before its records are.
    const logStartOffset = ends?.answer?.logStartOffset ?? -1n;
    return {
      partitionIndex,
      highWatermark: offset,
      lastStableOffset: offset,
      logStartOffset,
      records: new Uint8Array(0),
    };
  }

  #note(step: Step, key: string, answer: Answer): void {
    const ends = this.#ends.get(key);
    const to = answer.records ? recordSetOf(answer.records).nextOffset() : undefined;
    const { errorCode, preferredReadReplica, divergingEpoch, records } = answer;
    if (ends && errorCode === errorCodes.NONE) ends.answer = answer;
    const isNews =
      errorCode !== errorCodes.NONE || preferredReadReplica >= 0 || divergingEpoch.epoch >= 0 || records?.length;
    if (!isNews) return;
    const all = this.#news.get(key) ?? [];
    this.#news.set(key, all);
    const news = { step, answer, from: ends?.last ?? 0n, to, isUsed: false };
    all.push(news);
    const ofStep = this.#newsOfStep.get(step) ?? [];
    this.#newsOfStep.set(step, ofStep);
    ofStep.push(news);
    if (ends && to !== undefined && to > (ends.end ?? 0n)) ends.end = to;
  }
}
