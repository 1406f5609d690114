import type { Cancel } from "../../../common/time/clock.ts";
import { parseResetStrategy, type ResetStrategy, timestampOf } from "../../../consumer/reset-strategy.ts";
import { GROUP } from "../configs/configs.ts";
import type { GroupConfigName } from "../configs/definitions.ts";
import type { StoredBatch } from "../log/stored-batch.ts";
import type { Partition, Shared } from "../partition.ts";
import { refuse } from "../refusal.ts";
import { Watchers } from "../watchers.ts";

export const [RELEASE, REJECT, RENEW] = [2, 3, 4];

/** One type stands for all its offsets. Otherwise there is one for each. */
export interface AcknowledgementBatch {
  readonly firstOffset: bigint;
  readonly lastOffset: bigint;
  readonly acknowledgeTypes: readonly number[];
}

export interface AcquireLimits {
  readonly maxRecords: number;
  /** How many records go in one in-flight batch, before it is rounded up to whole batches of the log. */
  readonly batchSize: number;
  /** KIP-1206. Otherwise `maxRecords` is rounded up to whole batches. */
  readonly isRecordLimit: boolean;
  readonly maxBytes: number;
}

export interface Acquisition {
  readonly offset: number;
  readonly deliveryCount: number;
}

/** An offset that has been read for the group. It may hold a marker, or nothing after compaction. */
interface InFlight {
  readonly offset: number;
  deliveryCount: number;
  /** "complete" stands for Kafka's acknowledged and archived, which no client can tell apart. */
  state: "available" | "complete" | { readonly memberId: string; readonly lockEndsAt: number };
}

/** Which records of a partition a share group has acquired and completed (KIP-932). */
export class SharePartition {
  readonly partition: Partition;
  /** Told when records may have become available, other than by a write. */
  readonly watchers = new Watchers();
  /** Its first fetch passed over records, and nobody had set `share.auto.offset.reset`. */
  hasSkippedByDefault = false;
  readonly #shared: Shared;
  readonly #groupId: string;
  /** Undefined until the first fetch applies `share.auto.offset.reset`. */
  #startOffset: number | undefined;
  /** In order, and with no gaps. The first may begin below the start offset. Each is delivered again as a whole. */
  #batches: InFlight[][] = [];
  /** The leader epoch of the last fetch. A leader knows nothing of the group before that. */
  #loadedEpoch: number | undefined;
  readonly #stopWatching: Cancel;

  constructor(shared: Shared, groupId: string, partition: Partition, startOffset?: number) {
    this.#shared = shared;
    this.#groupId = groupId;
    this.partition = partition;
    this.#startOffset = startOffset;
    this.#stopWatching = partition.watchers.add(() => this.#followLeader());
  }

  get startOffset(): number | undefined {
    return this.#startOffset;
  }

  /** How many offsets from the start offset on are complete. */
  get completeCount(): number {
    return this.#inFlight.filter(({ state }) => state === "complete").length;
  }

  get isReadCommitted(): boolean {
    return this.#shared.configs.ofGroup(this.#groupId, "share.isolation.level") === "read_committed";
  }

  /**
   * Locks available records for a member: first those to deliver again, then new ones. It gives undefined if there are
   * none, and an empty list if all were aborted.
   */
  acquire(memberId: string, limits: AcquireLimits): Acquisition[] | undefined {
    this.#load();
    const read = this.#read(limits.maxBytes);
    const readEnd = read.at(-1)?.nextOffset;
    if (readEnd === undefined) return undefined;
    const room = this.#config("share.partition.max.record.locks") - this.#inFlight.length;
    const maxRecords = room > 0 ? Math.min(limits.maxRecords, room) : limits.maxRecords;
    const { records, isThrottled } = this.#toDeliverAgain(readEnd, { ...limits, maxRecords });
    if (room > 0 && !isThrottled && records.length < maxRecords)
      for (const record of this.#add(read, { ...limits, maxRecords: maxRecords - records.length }))
        records.push(record);
    if (records.length === 0) return undefined;
    const aborted = this.isReadCommitted ? read.filter(({ isAborted, isControl }) => isAborted && !isControl) : [];
    const lock = this.#lockFor(memberId);
    for (const record of records) {
      const isAborted = aborted.some((batch) => record.offset >= batch.baseOffset && record.offset < batch.nextOffset);
      record.state = isAborted ? "complete" : lock;
      record.deliveryCount++;
    }
    this.#advance();
    return records.filter(({ state }) => state === lock);
  }

  /** All or nothing. */
  acknowledge(memberId: string, batches: readonly AcknowledgementBatch[]): void {
    if (this.#loadedEpoch === undefined) refuse("UNKNOWN_TOPIC_OR_PARTITION");
    const inFlight = this.#inFlight;
    const start = this.#startOffset as number;
    const changes = batches.flatMap(({ firstOffset, lastOffset, acknowledgeTypes: types }) => {
      const [first, last] = [Number(firstOffset), Number(lastOffset)];
      if (last < start) return [];
      if (inFlight.length === 0) refuse("INVALID_RECORD_STATE", "No record is in flight.");
      if (last >= this.#endOffset) refuse("INVALID_REQUEST", `Offset ${last} is past the acquired records.`);
      return inFlight.slice(Math.max(0, first - start), last + 1 - start).map((record) => {
        if (!isHeldBy(record, memberId))
          refuse("INVALID_RECORD_STATE", `The member has not acquired offset ${record.offset}.`);
        const type = types[types.length > 1 ? record.offset - first : 0];
        if (type === RENEW && this.#shared.configs.ofGroup(this.#groupId, "share.renew.acknowledge.enable") !== "true")
          refuse("INVALID_RECORD_STATE", "The group does not allow locks to be renewed.");
        return { record, type };
      });
    });
    const lock = this.#lockFor(memberId);
    for (const { record, type } of changes) {
      if (type === RELEASE) this.#release(record);
      else record.state = type === RENEW ? lock : "complete";
    }
    this.#settle();
  }

  releaseAllOf(memberId: string): void {
    for (const record of this.#inFlight) if (isHeldBy(record, memberId)) this.#release(record);
    this.#settle();
  }

  delete(): void {
    this.#stopWatching();
    this.#shared.timers.clear(this);
  }

  get #inFlight(): InFlight[] {
    return this.#batches.flat().filter(({ offset }) => offset >= (this.#startOffset as number));
  }

  /** The first offset that has not been read. */
  get #endOffset(): number {
    return Math.max((this.#batches.at(-1)?.at(-1)?.offset ?? -1) + 1, this.#startOffset as number);
  }

  get #nextFetchOffset(): number {
    return this.#inFlight.find(({ state }) => state === "available")?.offset ?? this.#endOffset;
  }

  #config(name: GroupConfigName): number {
    return this.#shared.configs.numberOfGroup(this.#groupId, name);
  }

  #lockFor(memberId: string): InFlight["state"] {
    return { memberId, lockEndsAt: this.#shared.clock.now() + this.#config("share.record.lock.duration.ms") };
  }

  #load(): void {
    const { log, leaderEpoch } = this.partition;
    this.#loadedEpoch = leaderEpoch;
    if (this.#startOffset === undefined) {
      this.#startOffset = this.#resetOffset();
      const chosen = this.#shared.configs.overridesOf({ type: GROUP, name: this.#groupId });
      this.hasSkippedByDefault = this.#startOffset > log.startOffset && !chosen.has("share.auto.offset.reset");
    }
    // Kafka learns that records were deleted only when it tries to read them.
    if (this.#nextFetchOffset < log.startOffset) this.#startOffset = log.startOffset;
  }

  #resetOffset(): number {
    const { log } = this.partition;
    const strategy = parseResetStrategy(this.#shared.configs.ofGroup(this.#groupId, "share.auto.offset.reset"));
    if (strategy === "earliest") return log.startOffset;
    if (strategy === "latest") return log.endOffset;
    const time = timestampOf(strategy as ResetStrategy, this.#shared.clock.wallTime());
    return Number(log.firstAtOrAfter(Number(time))?.offset ?? log.endOffset);
  }

  /** Whole batches, and at least one. */
  #read(maxBytes: number): StoredBatch[] {
    const { log } = this.partition;
    const read: StoredBatch[] = [];
    const lastUseful = this.#endOffset + this.#config("share.partition.max.record.locks");
    let size = 0;
    for (const batch of log.batches(this.#nextFetchOffset, log.visibleEnd(this.isReadCommitted))) {
      size += batch.bytes.length;
      if (read.length > 0 && (size > maxBytes || batch.baseOffset > lastUseful)) break;
      read.push(batch);
    }
    return read;
  }

  /** Records that keep failing go out in ever smaller parts, and alone the last time, so that they take no others along. */
  #toDeliverAgain(readEnd: number, { maxRecords, isRecordLimit }: AcquireLimits) {
    const limit = this.#config("share.delivery.count.limit");
    const throttleFrom = Math.max(2, Math.ceil(limit / 2));
    const records: InFlight[] = [];
    for (const batch of this.#batches) {
      const available = batch.filter(
        ({ offset, state }) => state === "available" && offset >= (this.#startOffset as number) && offset < readEnd,
      );
      const isThrottled = available.some(({ deliveryCount }) => deliveryCount >= throttleFrom);
      if (records.length >= maxRecords || (isThrottled && records.length > 0)) return { records, isThrottled };
      let part: number | undefined;
      for (const record of available) {
        const isLastTime = limit > 2 && record.deliveryCount === limit - 1;
        if (isLastTime && records.length > 0) break;
        if (record.deliveryCount >= throttleFrom)
          part ??= Math.max(1, batch.length >> (record.deliveryCount - throttleFrom + 1));
        records.push(record);
        if (isLastTime || records.length === part || (isRecordLimit && records.length === maxRecords)) break;
      }
      if (isThrottled) return { records, isThrottled };
    }
    return { records, isThrottled: false };
  }

  /** Puts new offsets in flight, up to the end of a batch of the log, and gives those to acquire. */
  #add(read: readonly StoredBatch[], { maxRecords, batchSize, isRecordLimit }: AcquireLimits): InFlight[] {
    const unread = read.filter(({ nextOffset }) => nextOffset > this.#endOffset);
    if (this.#batches.length === 0) this.#startOffset = Math.max(this.#endOffset, unread[0]?.baseOffset ?? 0);
    const added: InFlight[] = [];
    let batch: InFlight[] = [];
    let offset = this.#endOffset;
    for (const { nextOffset } of unread) {
      if (added.length >= maxRecords) break;
      if (!isRecordLimit && batch.length >= batchSize) batch = [];
      if (batch.length === 0) this.#batches.push(batch);
      while (offset < nextOffset) {
        const record: InFlight = { offset: offset++, deliveryCount: 0, state: "available" };
        batch.push(record);
        added.push(record);
      }
    }
    return isRecordLimit ? added.slice(0, maxRecords) : added;
  }

  #release(record: InFlight): void {
    record.state = record.deliveryCount >= this.#config("share.delivery.count.limit") ? "complete" : "available";
  }

  /** Locks are not replicated, so a new leader has none, and does not count the deliveries that they stood for. */
  #followLeader(): void {
    if (this.#loadedEpoch === undefined || this.#loadedEpoch === this.partition.leaderEpoch) return;
    this.#loadedEpoch = undefined;
    for (const record of this.#inFlight.filter(({ state }) => typeof state === "object")) {
      record.state = "available";
      record.deliveryCount--;
    }
    this.#advance();
  }

  #expireLocks(): void {
    const now = this.#shared.clock.now();
    for (const record of this.#inFlight) if (lockEndOf(record) <= now) this.#release(record);
    this.#settle();
  }

  #settle(): void {
    this.#advance();
    this.watchers.notify();
  }

  /** Moves the start offset past complete records, and sets the timer of the next lock to end. */
  #advance(): void {
    if (this.#startOffset === undefined) return;
    const inFlight = this.#inFlight;
    const start = inFlight.find(({ state }) => state !== "complete")?.offset ?? this.#endOffset;
    this.#startOffset = start;
    this.#batches = this.#batches.filter((batch) => (batch.at(-1) as InFlight).offset >= start);
    const { timers, clock } = this.#shared;
    const nextEnd = inFlight.reduce((earliest, record) => Math.min(earliest, lockEndOf(record)), Infinity);
    if (nextEnd === Infinity) timers.clear(this);
    else timers.set(this, nextEnd - clock.now(), () => this.#expireLocks());
  }
}

function isHeldBy({ state }: InFlight, memberId: string): boolean {
  return typeof state === "object" && state.memberId === memberId;
}

function lockEndOf({ state }: InFlight): number {
  return typeof state === "object" ? state.lockEndsAt : Infinity;
}
