import { nameOf } from "../../common/topic-partition.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { recordSetOf } from "../wire/batches.ts";
import { type Request, type Response, requestOf, responseOf } from "../wire/frame.ts";
import type { TopicNames, TopicReference } from "../wire/topic-names.ts";
import type { Step } from "./script.ts";

type Answer = Response<"Fetch">["responses"][number]["partitions"][number];

/** Something that a broker had to say about one partition: records, an error, or where else to ask. */
interface News {
  readonly step: Step;
  readonly answer: Answer;
  /** The offset that was asked for, and the one after the records, if there were any. */
  readonly from: bigint;
  readonly to: bigint | undefined;
  isServed: boolean;
}

/**
 * One client's recorded fetches, sorted into partitions. Which partitions share a request, and how many come back empty,
 * goes by timing, so a live fetch is answered by its offsets.
 */
export class Fetches {
  readonly #names: TopicNames;
  readonly #news = new Map<string, News[]>();
  /** Of each partition: where it was first asked for, and the latest word on it. */
  readonly #ends = new Map<string, { first: bigint; last: bigint; answer?: Answer }>();

  constructor(steps: readonly Step[], names: TopicNames) {
    this.#names = names;
    for (const step of steps) {
      // In a session, a request lists only the partitions that have moved.
      for (const topic of requestOf("Fetch", step.request)?.topics ?? []) {
        for (const { partition, fetchOffset } of topic.partitions) {
          const key = this.#keyOf(topic, partition);
          this.#ends.set(key, { first: fetchOffset, ...this.#ends.get(key), last: fetchOffset });
        }
      }
      for (const topic of responseOf("Fetch", step.response)?.responses ?? []) {
        for (const answer of topic.partitions) this.#note(step, this.#keyOf(topic, answer.partitionIndex), answer);
      }
    }
  }

  /** Whether the client has been given all the records that the recorded one had by this step. */
  hasServedUpTo(index: number): boolean {
    const isOwed = ({ step, to, isServed }: News) => step.index < index && to !== undefined && !isServed;
    return ![...this.#news.values()].some((all) => all.some(isOwed));
  }

  /** For a step that was replayed as it is. */
  markServed(step: Step): void {
    for (const topic of responseOf("Fetch", step.response)?.responses ?? []) {
      for (const { partitionIndex } of topic.partitions) {
        const news = this.#news.get(this.#keyOf(topic, partitionIndex))?.find((each) => each.step === step);
        if (news) news.isServed = true;
      }
    }
  }

  /** Answers from the steps before `horizon`. It declines sessions, so every request says all that it wants. */
  answer(request: Request<"Fetch">, broker: string | undefined, horizon: number, differs: (what: string) => void) {
    let hasNews = false;
    const responses = request.topics.map((topic) => ({
      topic: topic.topic,
      topicId: topic.topicId,
      partitions: topic.partitions.map(({ partition, fetchOffset }) => {
        const key = this.#keyOf(topic, partition);
        const news = this.#take(key, fetchOffset, broker, horizon);
        hasNews ||= news !== undefined;
        return news ?? this.#nothingNew(key, partition, fetchOffset, differs);
      }),
    }));
    return { hasNews, body: { responses } };
  }

  #take(key: string, offset: bigint, broker: string | undefined, horizon: number): Answer | undefined {
    const all = this.#news.get(key) ?? [];
    const fits = ({ step, from, to, isServed }: News) =>
      step.index < horizon &&
      (to === undefined
        ? !isServed && from === offset && (broker ?? step.request.broker) === step.request.broker
        : from <= offset && offset < to);
    const news = all.find((each) => !each.isServed && fits(each)) ?? all.findLast(fits);
    if (news) news.isServed = true;
    return news?.answer;
  }

  #nothingNew(key: string, partitionIndex: number, offset: bigint, differs: (what: string) => void): Partial<Answer> {
    const ends = this.#ends.get(key);
    const isKnown =
      offset === ends?.first ||
      offset === ends?.last ||
      this.#news.get(key)?.some(({ from, to = from }) => from <= offset && offset <= to);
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
    all.push({ step, answer, from: ends?.last ?? 0n, to, isServed: false });
  }

  #keyOf(topic: TopicReference, partition: number): string {
    return nameOf({ topic: this.#names.of(topic), partition });
  }
}
