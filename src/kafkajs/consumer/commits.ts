import { setTimeout as delay } from "node:timers/promises";
import { hasCode, messageOf } from "../../common/errors.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import { byTopic } from "../../common/topic-partition.ts";
import { Grace, STOP_GRACE_MS } from "../grace.ts";
import type { TopicOffsets } from "../producer/types.ts";
import { translateError } from "../translate-error.ts";
import type { Place } from "./arguments.ts";
import type { Cursor } from "./cursor.ts";
import { events } from "./event-names.ts";
import type { Session } from "./session.ts";
import type { ConsumerRunConfig } from "./types.ts";

/** Our batches are smaller than kafkajs's, and a commit after each would cost a fast reader and its broker too much. */
const MIN_GAP_MS = 20;

type Commit = Place & { readonly metadata?: string | null };

/** When the resolved offsets of one run are committed. */
export class Commits {
  readonly isAutomatic: boolean;
  /** Whether the program has asked for commits within a batch. */
  readonly hasLimits: boolean;
  readonly #session: Session;
  readonly #intervalMs: number;
  readonly #threshold: number;
  readonly #cursorOf: (place: Place) => Cursor | undefined;
  readonly #onFailure: (error: unknown) => void;
  /** Those whose resolved offset may differ from the committed one. */
  readonly #moved = new Set<Cursor>();
  readonly #grace = new Grace(STOP_GRACE_MS);
  #isStopping = false;
  #committedAt: number;
  #background: Promise<void> | undefined;
  #isWanted = false;

  constructor(
    session: Session,
    { autoCommit = true, autoCommitInterval, autoCommitThreshold }: ConsumerRunConfig,
    cursorOf: (place: Place) => Cursor | undefined,
    onFailure: (error: unknown) => void,
  ) {
    this.isAutomatic = autoCommit;
    this.#intervalMs = autoCommitInterval ?? Infinity;
    this.#threshold = autoCommitThreshold ?? Infinity;
    this.hasLimits = this.#intervalMs < Infinity || this.#threshold < Infinity;
    this.#session = session;
    this.#cursorOf = cursorOf;
    this.#onFailure = onFailure;
    this.#committedAt = session.clock.now();
  }

  /** From now on, a coordinator that does not answer holds up a commit only briefly. */
  onStop(): void {
    this.#isStopping = true;
    this.#grace.start();
  }

  watch(cursor: Cursor): void {
    this.#moved.add(cursor);
  }

  forget(cursor: Cursor): void {
    this.#moved.delete(cursor);
  }

  /** As in kafkajs, each `partition` is a string here, whatever the type says. */
  uncommitted(): TopicOffsets[] {
    return nested(this.#uncommitted(), ({ partition, offset }) => ({ partition: `${partition}`, offset: `${offset}` }));
  }

  /** Whether `autoCommitInterval` or `autoCommitThreshold` is reached. */
  get isDue(): boolean {
    if (this.#session.clock.now() >= this.#committedAt + this.#intervalMs) return true;
    if (this.#threshold === Infinity) return false;
    let count = 0;
    for (const { resolved, committed } of this.#moved)
      count += Math.max(0, Number((resolved ?? 0n) - (committed ?? 0n)));
    return count >= this.#threshold;
  }

  /** The program's own commit. */
  commit(commits: readonly Commit[]): Promise<void> {
    const topics = () =>
      nested(commits, ({ partition, offset, metadata }) => ({ partition, offset: `${offset}`, metadata }));
    return this.#send(commits, topics).catch((error) => Promise.reject(translateError(error)));
  }

  /** The program's own commit of all that is resolved. */
  commitResolved(): Promise<void> {
    return this.#sendResolved().catch((error) => Promise.reject(translateError(error)));
  }

  /** With `autoCommit`, commits what is resolved by now. It never rejects. */
  async flush(): Promise<void> {
    if (!this.isAutomatic) return;
    try {
      await this.#sendResolved();
    } catch (error) {
      if (hasCode(error, "CLOSED")) return;
      if (!hasCode(error, "REBALANCE_IN_PROGRESS", "COMMIT_FAILED", "TIMEOUT", "ABORTED"))
        return this.#onFailure(error);
      this.#session.logger.warn(`Offsets were not committed, so messages may come again. ${messageOf(error)}`);
    }
  }

  /** Like `flush`, with one commit at a time. The next batch does not wait for it. */
  flushSoon(): void {
    this.#isWanted = this.isAutomatic;
    if (this.#isWanted && !this.#background) this.#background = this.#flushWhileWanted();
  }

  /** Also for the offsets of a transaction. */
  markCommitted(place: Place): void {
    const cursor = this.#cursorOf(place);
    if (!cursor) return;
    cursor.committed = place.offset;
    this.#moved.add(cursor);
  }

  async #flushWhileWanted(): Promise<void> {
    // The caller may be in the middle of a partition's transition.
    await new Promise<void>((resolve) => inMicrotask(resolve));
    while (this.#isWanted) {
      this.#isWanted = false;
      await this.flush();
      await delay(MIN_GAP_MS);
    }
    this.#background = undefined;
  }

  #uncommitted(): Place[] {
    const places: Place[] = [];
    for (const cursor of this.#moved) {
      const { topic, partition, isOwned, hasUnfinished } = cursor.state;
      const offset = cursor.resolved;
      if (isOwned && offset !== undefined && offset !== cursor.committed) places.push({ topic, partition, offset });
      else if (!isOwned || !hasUnfinished) this.#moved.delete(cursor);
    }
    return places;
  }

  #sendResolved(): Promise<void> {
    const places = this.#uncommitted();
    return this.#send(places, () =>
      nested(places, ({ partition, offset }) => ({ partition: `${partition}`, offset: `${offset}` })),
    );
  }

  async #send(commits: readonly Commit[], topics: () => TopicOffsets[]): Promise<void> {
    const { consumer, emitter, clock } = this.#session;
    if (commits.length > 0) {
      const { groupId, memberId, generationId } = consumer.groupMetadata();
      const offsets = commits.map((commit) => ({ ...commit, metadata: commit.metadata ?? "" }));
      const committed = this.#grace.run((signal) => consumer.commitSync(offsets, { signal }));
      if (this.#isStopping) this.#grace.start();
      await committed;
      for (const commit of commits) this.markCommitted(commit);
      const payload = () => ({ groupId, memberId, groupGenerationId: generationId, topics: topics() });
      emitter.emit(events.COMMIT_OFFSETS, payload);
    }
    this.#committedAt = clock.now();
  }
}

function nested<T extends Place>(places: readonly T[], entryOf: (place: T) => object): TopicOffsets[] {
  return [...byTopic(places)].map(([topic, each]) => ({ topic, partitions: each.map(entryOf) }) as TopicOffsets);
}
