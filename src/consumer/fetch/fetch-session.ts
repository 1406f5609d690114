import { byTopic, nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import type { Fetch } from "../../protocol/apis/fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { ZERO_UUID } from "../../protocol/types.ts";

export interface SessionPartition extends TopicPartition {
  readonly topicId: string;
  readonly fetchOffset: bigint;
  readonly currentLeaderEpoch: number;
  /** When this changes, the partition was assigned anew, and the broker must tell us all about it again. */
  readonly owner: object;
}

type SessionRequest = Pick<RequestOf<typeof Fetch>, "sessionId" | "sessionEpoch" | "topics" | "forgottenTopicsData">;

/** With this epoch a request lists everything, and asks for a new session in place of the one that it names. */
const FULL = 0;
const CLOSE = -1;

/** A fetch session with one broker (KIP-227): after the first, requests list only the partitions that changed. */
export class FetchSession {
  #id = 0;
  #epoch = FULL;
  #partitions = new Map<string, SessionPartition>();

  /** The session's part of a request for exactly these partitions. */
  request(partitions: readonly SessionPartition[], partitionMaxBytes: number): SessionRequest {
    const before = this.#partitions;
    this.#partitions = new Map(partitions.map((partition) => [nameOf(partition), partition]));
    const isReplaced = (now: SessionPartition) => {
      const then = before.get(nameOf(now));
      return then !== undefined && (then.topicId !== now.topicId || then.owner !== now.owner);
    };
    // A session goes by topic ids or by names, and cannot change from one to the other.
    const byIds = usesIds(partitions);
    if (partitions.some(isReplaced) || byIds !== usesIds([...before.values()])) this.reset();

    const isFull = this.#epoch === FULL;
    const changed = partitions.filter((now) => {
      const then = before.get(nameOf(now));
      return isFull || then?.fetchOffset !== now.fetchOffset || then.currentLeaderEpoch !== now.currentLeaderEpoch;
    });
    const forgotten = isFull ? [] : [...before].filter(([name]) => !this.#partitions.has(name)).map(([, then]) => then);
    return {
      sessionId: this.#id,
      sessionEpoch: this.#epoch,
      topics: inRuns(changed).map((run) => ({
        topic: run[0].topic,
        topicId: run[0].topicId,
        partitions: run.map(({ partition, fetchOffset, currentLeaderEpoch }) => ({
          partition,
          fetchOffset,
          currentLeaderEpoch,
          partitionMaxBytes,
        })),
      })),
      forgottenTopicsData: byTopic(forgotten).map(([topic, each]) => ({
        topic,
        topicId: each[0]?.topicId,
        partitions: each.map(({ partition }) => partition),
      })),
    };
  }

  onResponse({ errorCode, sessionId }: Pick<ResponseOf<typeof Fetch>, "errorCode" | "sessionId">): void {
    if (errorCode === errorCodes.NONE) {
      this.#id = sessionId;
      this.#epoch = sessionId === 0 ? FULL : (this.#epoch % 0x7fffffff) + 1;
    } else {
      if (errorCode === errorCodes.FETCH_SESSION_ID_NOT_FOUND) this.#id = 0;
      this.reset();
    }
  }

  /** For when the broker's view of the session is in doubt. */
  reset(): void {
    this.#epoch = FULL;
  }

  /** The request that frees the session at the broker, if there is one. */
  closeRequest(): SessionRequest | undefined {
    return this.#id === 0 ? undefined : { sessionId: this.#id, sessionEpoch: CLOSE };
  }
}

export function usesIds(partitions: readonly SessionPartition[]): boolean {
  return partitions.every(({ topicId }) => topicId !== ZERO_UUID);
}

/** Nests neighbours under their topic and keeps the order, in which the broker fills the response. */
function inRuns(partitions: readonly SessionPartition[]): [SessionPartition, ...SessionPartition[]][] {
  const runs: [SessionPartition, ...SessionPartition[]][] = [];
  for (const partition of partitions) {
    const run = runs.at(-1);
    if (run?.[0].topic === partition.topic) run.push(partition);
    else runs.push([partition]);
  }
  return runs;
}
