import { counted } from "../../common/text.ts";
import { groupBy } from "../../common/topic-partition.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { showDuration, showList } from "../text/values.ts";
import { recordSetOf } from "../wire/batches.ts";
import { describeErrorCode } from "../wire/summary.ts";
import type { Answer, Fetched } from "./fetch-sessions.ts";
import { anchorOf, clientOf, type Finding, symptomOf } from "./finding.ts";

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
  readonly #found: Stall[] = [];
  /** Stalls by client id, then by partition. Not by connection, because a client may reconnect for each attempt. */
  readonly #stalls = new Map<string | null, Map<string, Stall>>();

  onFetch({ request, answeredAt, isolationLevel, offsets, answers }: Fetched): void {
    const stalls = this.#stalls.get(request.clientId) ?? new Map<string, Stall>();
    this.#stalls.set(request.clientId, stalls);
    for (const [partition, { offset }] of stalls)
      if ((offsets.get(partition) ?? offset) !== offset) stalls.delete(partition);
    const isEmpty = answers.every(({ answer }) => !answer.records?.length);
    for (const { partition, offset, answer } of answers) {
      const reason = reasonOf(answer, offset, isolationLevel, isEmpty);
      const start = { client: clientOf(request), partition, offset, from: request.time, anchor: anchorOf(request) };
      if (reason === undefined) stalls.delete(partition);
      else stalls.set(partition, Object.assign(stalls.get(partition) ?? { ...start, to: 0, fetches: 0 }, { reason }));
    }
    for (const [partition, stall] of stalls) {
      // One that was sent before the last was answered is from another consumer with the same client id.
      if (!offsets.has(partition) || request.time < stall.to) continue;
      stall.to = answeredAt;
      if (++stall.fetches === MIN_FETCHES) this.#found.push(stall);
    }
  }

  /** Stalls whose reasons differ only in their offsets are one finding, which describes the longest. */
  findings(): Finding[] {
    return Array.from(groupBy(this.#found, ({ reason }) => reason.replace(/\d+/g, "")).values(), (alike) => {
      const longest = alike.reduce((a, b) => (b.to - b.from > a.to - a.from ? b : a));
      const { client, partition, offset, from, to, fetches, reason, anchor } = longest;
      const all = (name: "client" | "partition") => showList(new Set(alike.map((stall) => stall[name])));
      const lead = alike.length > 1 ? `In the longest of ${alike.length} stalls, in ${partition}, ${client}` : "It";
      return {
        kind: "no-progress",
        // It is normal for a transaction to stay open for a while.
        severity: reason.includes("transaction") && to - from < LONG_TRANSACTION_MS ? "warning" : "problem",
        time: (alike[0] as Stall).from,
        count: alike.length,
        title: `${all("client")} made no progress in ${all("partition")}`,
        detail: `${lead} sent ${counted(fetches, "fetch", "fetches")} for offset ${offset} in ${showDuration(to - from)}. ${reason}`,
        anchor,
        symptoms: alike.map((stall) => symptomOf(`${stall.partition} from offset ${stall.offset}`, "fetched again")),
      };
    });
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
