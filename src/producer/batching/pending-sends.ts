import { timeoutError } from "../../cluster/calls.ts";
import { failureForCaller } from "../../common/caller-stack.ts";
import type { Cancellation } from "../../common/cancellation.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { ProducerCluster } from "../config.ts";
import { type EncodedRecord, ownCopyOf } from "../encoder.ts";
import { MinHeap } from "../min-heap.ts";
import type { RunningTime } from "../running-time.ts";
import type { BufferMemory } from "./buffer-memory.ts";
import type { Placement, RecordMetadata } from "./producer-batch.ts";
import type { BlockedOn, RecordAccumulator } from "./record-accumulator.ts";

/**
 * How long a send waits for newer metadata, since some brokers may not know yet of a partition that was just added.
 * After this time, a send to an unknown partition fails, and a send that only has outdated metadata uses it.
 */
const REFRESH_WAIT_MS = 3000;
/** Metadata is outdated this long after `metadata.max.age.ms`. With no margin, an age of 0 would block every send. */
const OUTDATED_AFTER_MS = 1000;
/** What a pending send counts against `buffer.memory`, in addition to its record's bytes. */
const SEND_OVERHEAD_BYTES = 256;

interface Send {
  readonly topic: string;
  /** Grows with each send, of any topic. */
  readonly order: number;
  readonly since: number;
  /** When its async serializer finished. Until then, `since`. */
  serializedAt: number;
  /** Undefined while an async serializer is running, or if it has failed. */
  record: EncodedRecord | undefined;
  isRejected: boolean;
  isQueued: boolean;
  readonly resolve: (result: Promise<RecordMetadata>) => void;
  /** The flushes that wait for this send to leave its queue. */
  onDequeued: (() => void)[] | undefined;
  next: Send | undefined;
}

/** One topic's sends, as a linked list. It is never empty. */
interface SendQueue {
  readonly topic: string;
  first: Send;
  last: Send;
  /** The latest `serializedAt` of the sends that have left the queue. */
  serializedAt: number;
  /** When the topic was last seen to have partitions, while a send was tried. */
  topicSeenAt: number;
}

export interface PendingSendsListener {
  /** A topic that had no pending sends now has one. */
  onTopicInUse(topic: string): void;
  onFailure(error: unknown): void;
}

/**
 * The sends that cannot join a batch yet. Each topic has its own queue, so a missing topic delays no other. A blocked
 * queue is tried again when its serializer finishes, when its deadline passes, or when the metadata changes.
 *
 * `max.block.ms` counts time without progress. Java blocks the caller, so each record's wait begins when the one before
 * has joined a batch. Here, a million records can begin to wait at once.
 */
export class PendingSends implements Manager {
  readonly #cluster: ProducerCluster;
  readonly #accumulator: RecordAccumulator;
  readonly #memory: BufferMemory;
  readonly #time: RunningTime;
  readonly #listener: PendingSendsListener;
  readonly #missingTopicMs: number;
  readonly #queues = new Map<string, SendQueue>();
  /** The queues to try, and those that wait for memory. Oldest first, so small records cannot starve a large one. */
  readonly #runnable = new MinHeap<SendQueue>();
  /** Every queue, by the time at which its first send stops waiting. */
  readonly #deadlines = new MinHeap<SendQueue>();
  #metadataVersion = -1;
  #nextOrder = 0;
  /** When an acknowledgement last freed memory while sends were waiting. */
  #memoryFreedAt = -Infinity;
  /** The most bytes that have waited at once, and the most that may. See `#limitBacklog`. */
  #peakBytes = 0;
  #maxBytes = Infinity;
  /** The last topic whose metadata was found fresh since `advance` ran. It saves most sends from reading the clock. */
  #upToDate: string | undefined;

  constructor(
    cluster: ProducerCluster,
    accumulator: RecordAccumulator,
    memory: BufferMemory,
    time: RunningTime,
    listener: PendingSendsListener,
    missingTopicMs = Infinity,
  ) {
    this.#missingTopicMs = missingTopicMs;
    this.#cluster = cluster;
    this.#accumulator = accumulator;
    this.#memory = memory;
    this.#time = time;
    this.#listener = listener;
  }

  topics(): Iterable<string> {
    return this.#queues.keys();
  }

  has(topic: string): boolean {
    return this.#queues.has(topic);
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  /** How many sends are waiting. */
  count(): number {
    let count = 0;
    for (const { first } of this.#queues.values()) {
      for (let send: Send | undefined = first; send; send = send.next) if (!send.isRejected) count++;
    }
    return count;
  }

  onAcknowledged(): void {
    if (this.#queues.size > 0) this.#memoryFreedAt = this.#time.now();
  }

  /** Appends the record to a batch at once if it can, and otherwise queues it, until `withdrawal` at most. */
  appendOrQueue(topic: string, record: EncodedRecord | Promise<EncodedRecord>, withdrawal?: Cancellation): Placement {
    if (record instanceof Promise || this.#mustWait(topic)) return this.#enqueue(topic, record, withdrawal);
    const batch = this.#accumulator.append(record);
    if (typeof batch === "object") return batch;
    if (batch === "memory") this.#memory.isExhausted = true;
    return this.#enqueue(topic, record, withdrawal);
  }

  /** Resolves when all the sends that are here now have joined a batch, or failed. */
  cleared(): Promise<unknown> {
    const dequeued = ({ last }: SendQueue) =>
      new Promise<void>((resolve) => {
        last.onDequeued ??= [];
        last.onDequeued.push(resolve);
      });
    return Promise.all([...this.#queues.values()].map(dequeued));
  }

  /** Fails the sends to one topic, or to all. */
  fail(error: unknown, onlyTopic?: string): void {
    for (const topic of onlyTopic === undefined ? this.#queues.keys() : [onlyTopic]) {
      const queue = this.#queues.get(topic);
      while (queue && this.#queues.has(topic)) this.#reject(this.#dequeue(queue), error);
    }
    // Memory has been freed, which `ready()` or another send may be waiting for.
    this.#cluster.scheduler.wake();
  }

  advance(): number {
    this.#memory.isExhausted = false;
    this.#upToDate = undefined;
    if (this.#queues.size === 0) return Infinity;
    const now = this.#time.now();
    const { version } = this.#cluster.metadata;
    if (this.#metadataVersion !== version) {
      this.#metadataVersion = version;
      for (const queue of this.#queues.values()) this.#markRunnable(queue);
    }
    const overdue = this.#deadlines.takeUpTo(now);
    for (const queue of overdue) this.#markRunnable(queue);
    while (this.#runnable.first && !this.#memory.isExhausted) this.#drain(this.#runnable.first, now);
    // Sends must time out even behind one that waits for memory.
    for (const queue of overdue) if (this.#runnable.has(queue)) this.#drain(queue, now);
    this.#limitBacklog(now);
    return this.#queues.size === 0 ? Infinity : this.#time.nextCheckFor(this.#deadlines.firstKey);
  }

  /** Whether a new send must wait, so that it neither overtakes an earlier send nor uses outdated metadata. */
  #mustWait(topic: string): boolean {
    return (this.#queues.size > 0 && (this.#memory.isExhausted || this.#queues.has(topic))) || this.#isOutdated(topic);
  }

  #enqueue(
    topic: string,
    record: EncodedRecord | Promise<EncodedRecord>,
    withdrawal: Cancellation | undefined,
  ): Promise<RecordMetadata> {
    if (this.#memory.waiting > this.#maxBytes) {
      if (record instanceof Promise) record.catch(() => {});
      throw this.#overloadError(topic);
    }
    const now = this.#time.now();
    return new Promise((resolve) => {
      const send: Send = {
        topic,
        order: this.#nextOrder++,
        since: now,
        serializedAt: now,
        record: undefined,
        isRejected: false,
        isQueued: true,
        resolve,
        onDequeued: undefined,
        next: undefined,
      };
      const queue = this.#queues.get(topic);
      if (queue) queue.last = queue.last.next = send;
      else this.#startQueue(send);
      this.#memory.waiting += SEND_OVERHEAD_BYTES;
      withdrawal?.onCancel(() => send.isQueued && this.#reject(send, withdrawal.reason));
      if (!(record instanceof Promise)) return this.#fill(send, ownCopyOf(record));
      record.then(
        (encoded) => {
          send.serializedAt = this.#time.now();
          this.#fill(send, encoded);
        },
        (error) => this.#reject(send, error),
      );
    });
  }

  /**
   * Sends that make progress do not time out, so a caller that stays faster than the brokers could fill the heap. Once
   * the oldest send has waited `max.block.ms` for memory, the backlog may pass its peak by only `buffer.memory`.
   */
  #limitBacklog(now: number): void {
    const { settings } = this.#cluster.context;
    const oldest = this.#runnable.first?.first;
    const isOld = oldest !== undefined && oldest.since + settings["max.block.ms"] < now;
    if (!isOld) this.#peakBytes = Math.max(this.#peakBytes, this.#memory.waiting);
    this.#maxBytes = isOld ? this.#peakBytes + settings["buffer.memory"] : Infinity;
  }

  #overloadError(topic: string): KafkaError {
    const message =
      `A record for topic "${topic}" was not sent: records are coming faster than the brokers take them. ` +
      `${this.#memory.waiting} bytes are waiting for room in buffer.memory, some for longer than max.block.ms. ` +
      "Await ready() between sends.";
    return new KafkaError("TIMEOUT", message, { retriable: true, topic });
  }

  #startQueue(send: Send): void {
    const queue = { topic: send.topic, first: send, last: send, serializedAt: -Infinity, topicSeenAt: -Infinity };
    this.#queues.set(send.topic, queue);
    this.#deadlines.set(queue, send.since + this.#cluster.context.settings["max.block.ms"]);
    this.#listener.onTopicInUse(send.topic);
    this.#onChange(send);
  }

  /** Moves a queue's sends into batches, or fails them, until one has to wait. */
  #drain(queue: SendQueue, now: number): void {
    const { metadata, context } = this.#cluster;
    const { topic } = queue;
    const maxBlockMs = context.settings["max.block.ms"];
    if (metadata.topic(topic)?.partitions.size) queue.topicSeenAt = now;
    while (this.#queues.has(topic)) {
      const send = queue.first;
      const refreshedBy = send.since + Math.min(maxBlockMs, REFRESH_WAIT_MS);
      if (now < refreshedBy && this.#isOutdated(topic)) {
        this.#block(queue, "topic", refreshedBy);
        return;
      }
      const blockedOn = send.isRejected ? undefined : this.#admit(send);
      const deadline =
        blockedOn === "partition"
          ? refreshedBy
          : this.#progressAt(queue, send, blockedOn) + this.#maxWaitMs(topic, blockedOn);
      if (blockedOn === "partition") metadata.invalidate(topic);
      if (blockedOn && now < deadline) {
        this.#block(queue, blockedOn, deadline);
        return;
      }
      // In a transaction, one failed send fails all the others, so the queue may be gone by now.
      if (this.#queues.has(topic)) this.#dequeue(queue);
      if (blockedOn) this.#reject(send, this.#explain(topic, blockedOn, send));
    }
  }

  #maxWaitMs(topic: string, blockedOn: BlockedOn | "serializer" | undefined): number {
    const { metadata, context } = this.#cluster;
    const isMissing = blockedOn === "topic" && metadata.topic(topic)?.error !== undefined;
    return Math.min(context.settings["max.block.ms"], isMissing ? this.#missingTopicMs : Infinity);
  }

  /** When the send began to wait or, if later, when what it waits for last moved. */
  #progressAt(queue: SendQueue, send: Send, blockedOn: BlockedOn | "serializer" | undefined): number {
    if (blockedOn === "memory") return Math.max(send.serializedAt, this.#memoryFreedAt);
    // One Metadata response that lacks the topic must not fail a backlog that was moving.
    if (blockedOn === "topic") return Math.max(send.since, queue.topicSeenAt);
    // Only earlier sends count, or steady traffic would keep a serializer that hangs from ever timing out.
    return Math.max(send.since, queue.serializedAt);
  }

  #block(queue: SendQueue, blockedOn: BlockedOn | "serializer", deadline: number): void {
    this.#deadlines.set(queue, deadline);
    if (blockedOn === "memory") {
      this.#memory.isExhausted = true;
      this.#markRunnable(queue);
    } else {
      this.#runnable.delete(queue);
    }
  }

  #markRunnable(queue: SendQueue): void {
    this.#runnable.set(queue, queue.first.order);
  }

  /** Only a change to its first send can unblock a queue. */
  #onChange(send: Send): void {
    const queue = this.#queues.get(send.topic);
    if (queue?.first !== send) return;
    this.#markRunnable(queue);
    this.#cluster.scheduler.wake();
  }

  #admit(send: Send): BlockedOn | "serializer" | undefined {
    if (!send.record) return "serializer";
    if (this.#memory.isExhausted) return "memory";
    try {
      const batch = this.#accumulator.append(send.record);
      if (typeof batch === "string") return batch;
      send.resolve(batch.promiseOfLastRecord());
    } catch (error) {
      this.#reject(send, error);
    }
    return undefined;
  }

  /** An idle topic's metadata is not refreshed. Keys must not be partitioned by an old partition count. */
  #isOutdated(topic: string): boolean {
    if (topic === this.#upToDate) return false;
    const { metadata, context } = this.#cluster;
    const expiresAt = metadata.expiresAt(topic);
    const isOld = expiresAt !== -Infinity && expiresAt + OUTDATED_AFTER_MS < context.clock.now();
    if (isOld && !this.#accumulator.hasBatches(topic)) return true;
    this.#upToDate = topic;
    return false;
  }

  #explain(topic: string, blockedOn: BlockedOn | "serializer", { record }: Send): KafkaError {
    const { metadata, network, context } = this.#cluster;
    const { settings } = context;
    const known = metadata.topic(topic);
    if (blockedOn === "partition") {
      const partition = record?.partition as number;
      const message = `Cannot send to partition ${partition}: topic "${topic}" has 0 to ${(known?.partitions.size ?? 0) - 1}.`;
      return new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", message, { topic, partition });
    }
    const what = `Sending to topic "${topic}"`;
    if (blockedOn === "topic") {
      const { message, cause } = timeoutError(
        what,
        this.#maxWaitMs(topic, blockedOn),
        known?.error ?? network.lastError(),
      );
      return new KafkaError("TIMEOUT", message, { retriable: true, cause, topic });
    }
    const cause = blockedOn === "memory" ? network.lastError() : undefined;
    const why =
      blockedOn === "memory"
        ? `All ${settings["buffer.memory"]} bytes of buffer.memory are in use, and no record was acknowledged in that time. ${cause?.message ?? ""}`
        : `Its serializer has not finished${settings.interceptors.length > 0 ? ", or an interceptor has not called next" : ""}.`;
    const message = `${what} timed out after ${settings["max.block.ms"]} ms. ${why}`.trim();
    return new KafkaError("TIMEOUT", message, { retriable: true, cause, topic });
  }

  #fill(send: Send, record: EncodedRecord): void {
    if (send.isRejected) return;
    send.record = record;
    this.#memory.waiting += record.fieldsSize;
    this.#onChange(send);
  }

  #reject(send: Send, error: unknown): void {
    if (send.isRejected) return;
    send.isRejected = true;
    send.resolve(failureForCaller(error));
    this.#listener.onFailure(error);
    this.#onChange(send);
  }

  #dequeue(queue: SendQueue): Send {
    const send = queue.first;
    send.isQueued = false;
    queue.serializedAt = Math.max(queue.serializedAt, send.serializedAt);
    if (send.next) {
      queue.first = send.next;
    } else {
      this.#queues.delete(queue.topic);
      this.#runnable.delete(queue);
      this.#deadlines.delete(queue);
      if (this.#queues.size === 0) [this.#peakBytes, this.#maxBytes] = [0, Infinity];
    }
    this.#memory.waiting -= SEND_OVERHEAD_BYTES + (send.record?.fieldsSize ?? 0);
    for (const resolve of send.onDequeued ?? []) resolve();
    return send;
  }
}
