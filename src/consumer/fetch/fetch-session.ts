import { byTopic, nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import type { Fetch } from "../../protocol/apis/fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { ZERO_UUID } from "../../protocol/types.ts";

export interface SessionPartition extends TopicPartition {
  readonly topicId: string;
  readonly fetchOffset: bigint;
  readonly currentLeaderEpoch: number;
  readonly partitionMaxBytes: number;
  /** When this changes, the partition was assigned anew, and the broker must tell us all about it again. */
  readonly owner: object;
}

type SessionRequest = Pick<RequestOf<typeof Fetch>, "sessionId" | "sessionEpoch" | "topics" | "forgottenTopicsData">;

/** With this epoch a request lists everything, and asks for a new session in place of the one that it names. */
const FULL = 0;
const CLOSE = -1;

/**
 * A fetch session with one broker (KIP-227). After the first, a request lists only the partitions that changed, and
 * building it visits only those.
 */
export class FetchSession<P extends SessionPartition = SessionPartition> {
  #id = 0;
  #epoch = FULL;
  /** The partitions of the last request. Those that have waited longest for records come first. */
  readonly #current = new Map<string, P>();
  /** The changes for the next request. Undefined removes a partition. */
  readonly #changes = new Map<string, P | undefined>();
  readonly #topicNames = new Map<string, string>();
  #countWithoutId = 0;

  /** Whether the last request could name its topics by id. */
  get usesIds(): boolean {
    return this.#countWithoutId === 0;
  }

  /** The partitions that the last request covers, listed in it or not. */
  partitions(): P[] {
    return [...this.#current.values()];
  }

  get(name: string): P | undefined {
    return this.#current.get(name);
  }

  /** Finds a partition of a response, which has its topic's name or its id. */
  find(topic: string, topicId: string, partition: number): P | undefined {
    return this.#current.get(nameOf({ topic: topic || (this.#topicNames.get(topicId) ?? ""), partition }));
  }

  set(name: string, partition: P): void {
    this.#changes.set(name, partition);
  }

  delete(name: string, owner: object): void {
    if ((this.#changes.get(name) ?? this.#current.get(name))?.owner === owner) this.#changes.set(name, undefined);
  }

  /** Applies the changes. Returns the session's part of the next request, and the partitions that it lists. */
  nextRequest(): { request: SessionRequest; listed: P[] } {
    let { changed: listed, removed } = this.#applyChanges();
    if (this.#epoch === FULL) {
      [listed, removed] = [this.partitions(), []];
      this.#topicNames.clear();
    }
    for (const { topicId, topic } of listed) this.#topicNames.set(topicId, topic);
    const request = {
      sessionId: this.#id,
      sessionEpoch: this.#epoch,
      topics: inRuns(listed).map((run) => ({
        topic: run[0].topic,
        topicId: run[0].topicId,
        partitions: run.map(({ partition, fetchOffset, currentLeaderEpoch, partitionMaxBytes }) => ({
          partition,
          fetchOffset,
          currentLeaderEpoch,
          partitionMaxBytes,
        })),
      })),
      forgottenTopicsData: byTopic(removed).map(([topic, each]) => ({
        topic,
        topicId: each[0]?.topicId,
        partitions: each.map(({ partition }) => partition),
      })),
    };
    return { request, listed };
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

  /** Makes the next request a full one, for when the broker's view of the session is unknown. */
  reset(): void {
    this.#epoch = FULL;
  }

  /** The request that frees the session at the broker, if there is one. */
  closeRequest(): SessionRequest | undefined {
    return this.#id === 0 ? undefined : { sessionId: this.#id, sessionEpoch: CLOSE };
  }

  #applyChanges(): { changed: P[]; removed: P[] } {
    const usedIds = this.usesIds;
    const changed: P[] = [];
    const removed: P[] = [];
    for (const [name, now] of this.#changes) {
      const before = this.#current.get(name);
      this.#countWithoutId += Number(now?.topicId === ZERO_UUID) - Number(before?.topicId === ZERO_UUID);
      // A partition that got records moves to the end, as it does in the broker's copy of the session.
      if (now?.fetchOffset !== before?.fetchOffset) this.#current.delete(name);
      if (!now) {
        if (before) removed.push(before);
        continue;
      }
      this.#current.set(name, now);
      if (before && (before.topicId !== now.topicId || before.owner !== now.owner)) this.reset();
      if (!before || asksDifferently(before, now)) changed.push(now);
    }
    this.#changes.clear();
    // A session goes by topic ids or by names, and cannot change from one to the other.
    if (usedIds !== this.usesIds) this.reset();
    return { changed, removed };
  }
}

function asksDifferently(a: SessionPartition, b: SessionPartition): boolean {
  return (
    a.fetchOffset !== b.fetchOffset ||
    a.currentLeaderEpoch !== b.currentLeaderEpoch ||
    a.partitionMaxBytes !== b.partitionMaxBytes
  );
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
