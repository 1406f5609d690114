import type { Cancel } from "../../../common/time/clock.ts";
import { refuse } from "../refusal.ts";
import type { Watchers } from "../watchers.ts";

export const OPENING = 0;
export const CLOSING = -1;

export interface TopicIdPartition {
  readonly topicId: string;
  readonly partitionIndex: number;
}

export interface SessionKey {
  readonly groupId: string;
  readonly memberId: string;
}

export function keyOf({ topicId, partitionIndex }: TopicIdPartition): string {
  return `${topicId} ${partitionIndex}`;
}

const nameOf = ({ groupId, memberId }: SessionKey) => JSON.stringify([groupId, memberId]);

interface ShareSession {
  readonly partitions: Map<string, TopicIdPartition>;
  readonly stopWatching: Cancel | undefined;
  nextEpoch: number;
}

/** One broker's share sessions. A member has at most one, and it ends with the connection that opened it. */
export class ShareSessions {
  readonly #sessions = new Map<string, ShareSession>();
  readonly #maxSessions: number;
  readonly #release: (key: SessionKey, partition: TopicIdPartition) => void;

  /** `release` gives back what the member of a closed session has acquired of a partition. */
  constructor(maxSessions: number, release: (key: SessionKey, partition: TopicIdPartition) => void) {
    this.#maxSessions = maxSessions;
    this.#release = release;
  }

  partitionsOf(key: SessionKey): TopicIdPartition[] {
    return [...(this.#sessions.get(nameOf(key))?.partitions.values() ?? [])];
  }

  /** It replaces the member's session, whose records stay acquired. */
  open(key: SessionKey, disconnected: Watchers | undefined): void {
    this.#drop(nameOf(key));
    if (this.#sessions.size >= this.#maxSessions) refuse("SHARE_SESSION_LIMIT_REACHED");
    const stopWatching = disconnected?.add(() => this.close(key));
    this.#sessions.set(nameOf(key), { partitions: new Map(), stopWatching, nextEpoch: 1 });
  }

  /** Checks the epoch of a request after the first. */
  continue(key: SessionKey, epoch: number): void {
    const session = this.#sessions.get(nameOf(key)) ?? refuse("SHARE_SESSION_NOT_FOUND");
    if (epoch === CLOSING) return;
    if (epoch !== session.nextEpoch) refuse("INVALID_SHARE_SESSION_EPOCH");
    session.nextEpoch++;
  }

  update(key: SessionKey, added: readonly TopicIdPartition[], forgotten: readonly TopicIdPartition[]): void {
    const partitions = this.#sessions.get(nameOf(key))?.partitions;
    for (const { topicId, partitionIndex } of added)
      partitions?.set(keyOf({ topicId, partitionIndex }), { topicId, partitionIndex });
    for (const partition of forgotten) partitions?.delete(keyOf(partition));
  }

  close(key: SessionKey): void {
    const partitions = this.partitionsOf(key);
    this.#drop(nameOf(key));
    for (const partition of partitions) this.#release(key, partition);
  }

  clear(): void {
    for (const name of this.#sessions.keys()) this.#drop(name);
  }

  #drop(name: string): void {
    this.#sessions.get(name)?.stopWatching?.();
    this.#sessions.delete(name);
  }
}
