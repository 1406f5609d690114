import { brokerError } from "../../cluster/broker-error.ts";
import { hasCode, isRetriable, KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { groupBy } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import { describeNode, type Node } from "../../network/node.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { ShareAcknowledge } from "../../protocol/apis/share-acknowledge.ts";
import { ShareFetch } from "../../protocol/apis/share-fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { Report } from "../context.ts";
import type { Lease } from "../fetch/fetch-memory.ts";
import { sizeOf } from "./acquisition.ts";
import type { AcquireMode } from "./config.ts";
import type { ShareCluster } from "./context.ts";
import {
  acknowledgementBatches,
  LOCKS_ARE_GONE,
  type LockListener,
  type LockTerm,
  type Pending,
  SessionLocks,
} from "./session-locks.ts";
import type { ShareBuffer } from "./share-buffer.ts";
import { keyOf, type SharePartition } from "./share-partition.ts";

const OPEN_EPOCH = 0;
const CLOSE_EPOCH = -1;
const MAX_EPOCH = 2 ** 31 - 1;
/** It has renewals and the record limit (KIP-1222, KIP-1206). */
const RENEWING_VERSION = 2;
/** A broker that is this late with its answer no longer keeps the others from being asked. */
const OVERDUE_MS = 1000;
const SESSION_ERRORS = ["SHARE_SESSION_NOT_FOUND", "INVALID_SHARE_SESSION_EPOCH", "SHARE_SESSION_LIMIT_REACHED"];

type FetchResponse = ResponseOf<typeof ShareFetch>;
type PartitionData = FetchResponse["responses"][number]["partitions"][number];

export interface SessionParts {
  readonly cluster: ShareCluster;
  readonly memberId: string;
  readonly buffer: ShareBuffer;
  readonly listener: LockListener;
  readonly report: Report;
}

export interface FetchLimits {
  readonly maxRecords: number;
  readonly maxBytes: number;
  readonly maxWaitMs: number;
  readonly mode: AcquireMode;
}

/** What a request's handler learns beside the response. */
interface Exchange {
  readonly node: Node;
  readonly what: string;
  readonly term: LockTerm;
}

/**
 * The share session with one broker. Fetches and acknowledgements count one epoch, so they go one at a time. A broker
 * ends the session, and releases its records, when the connection closes.
 */
export class ShareSession {
  readonly locks: SessionLocks;
  readonly #parts: SessionParts;
  readonly #backoff: Backoff;
  #node: Node;
  #epoch = OPEN_EPOCH;
  #version = RENEWING_VERSION;
  #lockDurationMs: number | undefined;
  /** The partitions to fetch, and those that are left out for a while after an error. */
  #wanted = new Map<string, SharePartition>();
  readonly #suspended = new Set<SharePartition>();
  /** The partitions that the broker has in the session. */
  #listed = new Map<string, SharePartition>();
  #isListCurrent = false;
  #isInFlight = false;
  #reservation: { readonly records: number; readonly until: number } | undefined;
  #lastFetch = { endedAt: -Infinity, isFull: false, isEmpty: false };
  #error: KafkaError | undefined;
  #isCommitAwaited = false;
  #closed: RequestFuture<void> | undefined;

  constructor(parts: SessionParts, node: Node) {
    this.#parts = parts;
    this.#node = node;
    this.#backoff = parts.cluster.context.backoff();
    this.locks = new SessionLocks(parts.cluster, parts.listener);
  }

  get partitionCount(): number {
    return this.#wanted.size;
  }

  get lastFetch(): { readonly endedAt: number; readonly isFull: boolean; readonly isEmpty: boolean } {
    return this.#lastFetch;
  }

  get lockDurationMs(): number | undefined {
    return this.#lockDurationMs;
  }

  get canRenew(): boolean {
    return this.#version >= RENEWING_VERSION;
  }

  /** Why the last request failed, if it did. */
  get error(): KafkaError | undefined {
    return this.#error;
  }

  /** How many records the fetch in flight may bring. */
  reservedAt(now: number): number {
    return this.#reservation && now < this.#reservation.until ? this.#reservation.records : 0;
  }

  /** Whether a fetch may go. Those acknowledgements that cannot ride on one go first. */
  mayFetch(now: number): boolean {
    if (!this.#isFree(now) || this.#wanted.size === 0 || this.#closed) return false;
    const { queued } = this.locks;
    if (this.#isCommitAwaited && queued.length > 0) return false;
    // A fetch adds every partition that it names to the session.
    return queued.every(({ acquisition, isRenewal }) => !isRenewal && this.#wanted.has(acquisition.partition.key));
  }

  setPartitions(node: Node | undefined, partitions: readonly SharePartition[]): void {
    this.#node = node ?? this.#node;
    const suspended = partitions.filter((partition) => this.#suspended.has(partition));
    this.#wanted = new Map(partitions.map((partition) => [partition.key, partition]));
    this.#suspended.clear();
    for (const partition of suspended) this.#suspend(partition);
    this.#isListCurrent = false;
  }

  advance(now: number): number {
    let next = this.locks.advance(now, this.canRenew);
    for (const partition of this.#suspended) {
      if (now < partition.backoff.retryAt) {
        next = Math.min(next, partition.backoff.retryAt);
        continue;
      }
      this.#suspended.delete(partition);
      this.#wanted.set(partition.key, partition);
      this.#isListCurrent = false;
    }
    return next;
  }

  /** Sends what no fetch has taken along. Gives the time at which the session next has something to offer. */
  flush(now: number): number {
    if (this.#isFree(now) && this.locks.queued.length > 0) this.#acknowledge(now);
    else if (this.#closed && !this.#isInFlight && this.locks.queued.length === 0) this.#end(this.#closed);
    const times = [this.#backoff.retryAt, this.#reservation?.until ?? -Infinity];
    return Math.min(...times.filter((time) => time > now));
  }

  /** What is not answered yet. It goes without a fetch, whose answer could wait for records. */
  commit(): Pending[] {
    this.#isCommitAwaited = this.locks.queued.length > 0;
    return this.locks.unanswered;
  }

  /** Sends the last acknowledgements, releases all else, and ends the session. Never fails. */
  close(): RequestFuture<void> {
    this.#closed ??= new RequestFuture();
    this.#releaseAll();
    return this.#closed;
  }

  fetch({ maxRecords, maxBytes, maxWaitMs: wantedWaitMs, mode }: FetchLimits, now: number): void {
    const { cluster, buffer } = this.#parts;
    // No renewal can go while the broker holds the fetch.
    const longestMs = this.locks.holdsAny ? Math.floor((this.#lockDurationMs ?? 0) / 4) : Infinity;
    const maxWaitMs = Math.min(wantedWaitMs, longestMs);
    const { added, forgotten } = this.#updateList();
    const body = {
      maxWaitMs,
      minBytes: Math.min(cluster.context.settings["fetch.min.bytes"], maxBytes),
      maxBytes,
      maxRecords,
      batchSize: maxRecords,
      shareAcquireMode: mode === "record_limit" ? 1 : 0,
      topics: topicsOf(this.locks.take(now), added),
      forgottenTopicsData: [...groupBy(forgotten, ({ topicId }) => topicId)].map(([topicId, partitions]) => ({
        topicId,
        partitions: partitions.map(({ partition }) => partition),
      })),
    };
    const lease = buffer.lease(maxBytes);
    let acquired = 0;
    this.#reservation = { records: maxRecords, until: now + maxWaitMs + OVERDUE_MS };
    const done = this.#send(ShareFetch, body, maxWaitMs, (response, exchange) => {
      acquired = this.#onFetched(response, exchange, lease);
    });
    whenDone(done, () => {
      const endedAt = cluster.context.clock.now();
      this.#lastFetch = { endedAt, isFull: acquired >= maxRecords, isEmpty: acquired === 0 };
      this.#reservation = undefined;
      lease.release();
      if (this.#closed) this.#releaseAll();
    });
  }

  #isFree(now: number): boolean {
    return !this.#isInFlight && now >= this.#backoff.retryAt;
  }

  #updateList(): { added: SharePartition[]; forgotten: SharePartition[] } {
    if (this.#isListCurrent) return { added: [], forgotten: [] };
    const before = this.#listed;
    this.#listed = new Map(this.#wanted);
    this.#isListCurrent = true;
    return {
      added: [...this.#wanted.values()].filter(({ key }) => !before.has(key)),
      forgotten: [...before.values()].filter(({ key }) => !this.#wanted.has(key)),
    };
  }

  #acknowledge(now: number): void {
    const taken = this.locks.take(now);
    if (this.locks.queued.length === 0) this.#isCommitAwaited = false;
    const topics = topicsOf(taken, []);
    const body = { isRenewAck: topics.length > 0 && taken.some(({ isRenewal }) => isRenewal), topics };
    this.#send(ShareAcknowledge, body, 0, (response, exchange) => {
      const results = byKey(response.responses);
      this.#onAcknowledged(exchange, (key) => results.get(key));
    });
  }

  /** The end of a session releases only the records of the partitions that it lists. */
  #releaseAll(): void {
    this.locks.giveBack("all", ({ key }) => !this.#listed.has(key));
  }

  #end(closed: RequestFuture<void>): void {
    if (this.#epoch === OPEN_EPOCH) {
      if (!closed.isDone()) closed.complete();
      return;
    }
    this.#epoch = CLOSE_EPOCH;
    const done = this.#send(ShareAcknowledge, { topics: [] }, 0, () => {});
    whenDone(done, () => this.#reset(new KafkaError("CLOSED", "The share session was closed.")));
  }

  #send<A extends typeof ShareFetch | typeof ShareAcknowledge>(
    api: A,
    fields: object,
    maxWaitMs: number,
    handle: (response: ResponseOf<A>, exchange: Exchange) => void,
  ): RequestFuture<void> {
    const { cluster, memberId, buffer } = this.#parts;
    const { settings, clock } = cluster.context;
    const node = this.#node;
    const what = `${api.name} for group "${settings["group.id"]}"`;
    let sentAt = clock.now();
    const body = (version: number) => {
      [sentAt, this.#version] = [clock.now(), version];
      return { groupId: settings["group.id"], memberId, shareSessionEpoch: this.#epoch, ...fields } as never;
    };
    const termOf = (durationMs = this.#lockDurationMs ?? 0): LockTerm => {
      const latestStart = clock.now();
      return { earliestStart: Math.min(latestStart, sentAt + maxWaitMs), latestStart, durationMs };
    };
    const options = {
      connection: `share ${node.id}`,
      timeoutMs: settings["request.timeout.ms"] + maxWaitMs,
      allocate: api === ShareFetch ? buffer.frames.take : undefined,
    };
    this.#isInFlight = true;
    const done = cluster.network.send(node, api, body, options).compose((response) => {
      const { errorCode, errorMessage: detail, acquisitionLockTimeoutMs } = response;
      if (errorCode !== errorCodes.NONE) throw brokerError(errorCode, { what, node, detail });
      this.#epoch = (this.#epoch % MAX_EPOCH) + 1;
      this.#error = undefined;
      if (acquisitionLockTimeoutMs > 0) this.#lockDurationMs = acquisitionLockTimeoutMs;
      handle(response, { node, what, term: termOf() });
    });
    done.addListener({ onFailure: (error) => this.#onFailure(error as KafkaError, termOf()) });
    whenDone(done, () => {
      this.#isInFlight = false;
      cluster.scheduler.wake();
    });
    return done;
  }

  /** Nobody knows what the broker made of the request, so the session begins again. */
  #onFailure(error: KafkaError, term: LockTerm): void {
    const { cluster, report } = this.#parts;
    this.#error = error;
    this.#reset(error);
    this.locks.answer(() => error, term);
    if (this.#closed) return;
    if (!hasCode(error, ...SESSION_ERRORS))
      for (const { topic } of this.#wanted.values()) cluster.metadata.invalidate(topic);
    this.#retryOrReport(this.#backoff, `share ${this.#node.id}`, error, report);
  }

  #reset(reason: KafkaError): void {
    this.#epoch = OPEN_EPOCH;
    this.#listed = new Map();
    this.#isListCurrent = false;
    this.locks.lose(reason);
  }

  #onAcknowledged(
    { node, what, term }: Exchange,
    resultOf: (key: string) => { errorCode: number; errorMessage: string | null } | undefined,
  ): void {
    const retried = this.locks.answer(({ key, topic, partition }) => {
      // A renewal whose records were all acknowledged meanwhile names no partition.
      const { errorCode = errorCodes.NONE, errorMessage: detail } = resultOf(key) ?? {};
      if (errorCode === errorCodes.NONE) return null;
      const error = brokerError(errorCode, { what, node, topic, partition, detail });
      if (hasCode(error, ...LOCKS_ARE_GONE)) this.#parts.cluster.metadata.invalidate(topic);
      return error;
    }, term);
    if (retried) this.#parts.cluster.retryLater(this.#backoff, `share ${node.id}`, retried);
    else this.#backoff.reset();
  }

  /** Gives the number of offsets acquired. */
  #onFetched(response: FetchResponse, exchange: Exchange, lease: Lease): number {
    const results = byKey(response.responses);
    this.#onAcknowledged(exchange, (key) => {
      const data = results.get(key);
      return data && { errorCode: data.acknowledgeErrorCode, errorMessage: data.acknowledgeErrorMessage };
    });
    let [acquired, bytes] = [0, 0];
    for (const [key, data] of results) {
      const partition = this.#listed.get(key);
      if (!partition) continue;
      if (data.errorCode !== errorCodes.NONE) {
        this.#onPartitionError(partition, data, response, exchange);
        continue;
      }
      partition.backoff.reset();
      partition.error = undefined;
      const ranges = data.acquiredRecords.filter(({ firstOffset, lastOffset }) => firstOffset <= lastOffset);
      if (ranges.length === 0) continue;
      const records = data.records ?? new Uint8Array(0);
      const acquisition = this.locks.acquire(partition, ranges, exchange.term);
      this.#parts.buffer.add(acquisition, records, lease, describeNode(exchange.node));
      for (const range of ranges) acquired += sizeOf(range);
      bytes += records.length;
    }
    lease.resize(bytes);
    return acquired;
  }

  #onPartitionError(
    wanted: SharePartition,
    data: PartitionData,
    response: FetchResponse,
    { node, what }: Exchange,
  ): void {
    const { cluster, report } = this.#parts;
    const { topic, partition } = wanted;
    const error = brokerError(data.errorCode, { what, node, topic, partition, detail: data.errorMessage });
    wanted.error = error;
    cluster.metadata.invalidate(topic);
    if (hasCode(error, ...LOCKS_ARE_GONE)) this.locks.lose(error, wanted);
    if (hasCode(error, "NOT_LEADER_OR_FOLLOWER", "FENCED_LEADER_EPOCH")) {
      const endpoints = response.nodeEndpoints.map(({ nodeId: id, host, port }) => ({ id, host, port }));
      if (cluster.metadata.followHint(wanted, data.currentLeader, endpoints)) return;
    }
    // While the session lists it, the broker would answer every fetch at once.
    if (this.#wanted.has(wanted.key)) this.#suspend(wanted);
    this.#retryOrReport(wanted.backoff, topic, error, report);
  }

  #suspend(partition: SharePartition): void {
    this.#wanted.delete(partition.key);
    this.#suspended.add(partition);
    this.#isListCurrent = false;
  }

  #retryOrReport(backoff: Backoff, subject: string, error: KafkaError, report: Report): void {
    if (isRetriable(error) || hasCode(error, "UNKNOWN_SERVER_ERROR", ...SESSION_ERRORS, ...LOCKS_ARE_GONE)) {
      this.#parts.cluster.retryLater(backoff, subject, error);
    } else {
      backoff.fail();
      report(error);
    }
  }
}

function topicsOf(acknowledgements: readonly Pending[], added: readonly SharePartition[]) {
  const entries = new Map(
    added.map((partition) => [partition.key, { partition, batches: acknowledgementBatches([]) }]),
  );
  for (const [key, pending] of groupBy(acknowledgements, ({ acquisition }) => acquisition.partition.key)) {
    const batches = acknowledgementBatches(pending);
    if (batches.length > 0) entries.set(key, { partition: (pending[0] as Pending).acquisition.partition, batches });
  }
  return [...groupBy(entries.values(), ({ partition }) => partition.topicId)].map(([topicId, partitions]) => ({
    topicId,
    partitions: partitions.map(({ partition, batches }) => ({
      partitionIndex: partition.partition,
      acknowledgementBatches: batches,
    })),
  }));
}

function byKey<Data extends { partitionIndex: number }>(
  topics: readonly { topicId: string; partitions: readonly Data[] }[],
): Map<string, Data> {
  return new Map(
    topics.flatMap(({ topicId, partitions }) => partitions.map((data) => [keyOf(topicId, data.partitionIndex), data])),
  );
}
