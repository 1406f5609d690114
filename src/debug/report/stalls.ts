import { counted } from "../../common/text.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { showDuration } from "../text/values.ts";
import { recordSetOf } from "../wire/batches.ts";
import { type Exchange, type Frame, type Request, type Response, requestOf, responseOf } from "../wire/frame.ts";
import { describeErrorCode } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { anchorOf, clientOf, type Finding } from "./finding.ts";

type Answer = Response<"Fetch">["responses"][number]["partitions"][number];

/** Repeated fetches of one partition at the same offset, each of which should have advanced the offset. */
interface Stall {
  readonly client: string;
  readonly partition: string;
  readonly offset: bigint;
  readonly from: number;
  readonly anchor: string;
  to: number;
  fetches: number;
  reason: string;
}

/** Fewer fetches than this are ordinary retries. */
const MIN_FETCHES = 5;
const LONG_TRANSACTION_MS = 60_000;
const READ_COMMITTED = 1;

/** Finds partitions that a client fetches again and again at one offset, though there is more to read. */
export class Stalls {
  readonly #names: TopicNames;
  readonly #found: Stall[] = [];
  /**
   * Fetch offsets by connection, then by partition. In a fetch session, requests and responses omit unchanged
   * partitions.
   */
  readonly #offsets = new Map<number, Map<string, bigint>>();
  /** Stalls by client id, then by partition. Not by connection, because a client may reconnect for each attempt. */
  readonly #stalls = new Map<string | null, Map<string, Stall>>();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  onExchange({ request, response }: Exchange): void {
    const [asked, answered] = [requestOf("Fetch", request), responseOf("Fetch", response)];
    if (!request || !response || !asked || !answered || answered.errorCode !== errorCodes.NONE) return;
    const { offsets, stalls } = this.#trackOffsets(request, asked);
    const isEmpty = answered.responses.every(({ partitions }) => partitions.every(({ records }) => !records?.length));
    for (const topic of answered.responses) {
      for (const answer of topic.partitions) {
        const partition = this.#names.ofPartition(topic, answer.partitionIndex);
        const offset = offsets.get(partition);
        if (offset === undefined) continue;
        const reason = reasonOf(answer, offset, asked.isolationLevel, isEmpty);
        const start = { client: clientOf(request), partition, offset, from: request.time, anchor: anchorOf(request) };
        if (reason === undefined) stalls.delete(partition);
        else stalls.set(partition, Object.assign(stalls.get(partition) ?? { ...start, to: 0, fetches: 0 }, { reason }));
      }
    }
    for (const [partition, stall] of stalls) {
      if (!offsets.has(partition)) continue;
      stall.to = response.time;
      if (++stall.fetches === MIN_FETCHES) this.#found.push(stall);
    }
  }

  findings(): Finding[] {
    return this.#found.map(({ client, partition, offset, from, to, fetches, reason, anchor }) => ({
      // It is normal for a transaction to stay open for a while.
      severity: reason.includes("transaction") && to - from < LONG_TRANSACTION_MS ? "warning" : "problem",
      time: from,
      title: `${client} made no progress in ${partition}`,
      detail: `It sent ${counted(fetches, "fetch", "fetches")} for offset ${offset} in ${showDuration(to - from)}. ${reason}`,
      anchor,
    }));
  }

  #trackOffsets(request: Frame, { sessionEpoch, topics, forgottenTopicsData }: Request<"Fetch">) {
    const offsets = this.#offsets.get(request.connection) ?? new Map<string, bigint>();
    const stalls = this.#stalls.get(request.clientId) ?? new Map<string, Stall>();
    this.#offsets.set(request.connection, offsets);
    this.#stalls.set(request.clientId, stalls);
    if (sessionEpoch <= 0) offsets.clear();
    for (const topic of forgottenTopicsData) {
      for (const partition of topic.partitions) offsets.delete(this.#names.ofPartition(topic, partition));
    }
    for (const topic of topics) {
      for (const { partition, fetchOffset } of topic.partitions) {
        const name = this.#names.ofPartition(topic, partition);
        offsets.set(name, fetchOffset);
        if (stalls.get(name)?.offset !== fetchOffset) stalls.delete(name);
      }
    }
    return { offsets, stalls };
  }
}

/** Why the client would be stalled if it fetched this offset again. Undefined if fetching it again would be normal. */
function reasonOf(
  answer: Answer,
  offset: bigint,
  isolationLevel: number,
  isResponseEmpty: boolean,
): string | undefined {
  const { errorCode, records, highWatermark, lastStableOffset } = answer;
  if (errorCode !== errorCodes.NONE) return `The broker answers ${describeErrorCode(errorCode)}.`;
  if (records?.length) {
    return recordSetOf(records).nextOffset() === undefined
      ? "It gets only part of a batch: raise max.partition.fetch.bytes."
      : "It gets the records and asks for them again, so it cannot read them, or seeks back after a failure.";
  }
  if (highWatermark <= offset) return undefined;
  const behind = `The log goes on to ${highWatermark}`;
  if (isolationLevel === READ_COMMITTED && lastStableOffset <= offset) {
    return `${behind}, but a transaction has been open since offset ${lastStableOffset}, and it reads only what is committed.`;
  }
  // If the response is not empty, other partitions have filled it, and this partition will be served later.
  return isResponseEmpty ? `${behind}, but the broker sends nothing. A quota may be holding it back.` : undefined;
}
