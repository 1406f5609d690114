import { timeoutError } from "../../cluster/calls.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { ProducerCluster } from "../config.ts";
import { type EncodedRecord, ownCopyOf } from "../encoder.ts";
import type { RunningTime } from "../running-time.ts";
import type { BufferMemory } from "./buffer-memory.ts";
import type { RecordMetadata } from "./producer-batch.ts";
import type { BlockedOn, RecordAccumulator } from "./record-accumulator.ts";

/**
 * How long a send waits for newer metadata, since some brokers may not know yet of a partition that was just added.
 * After this time, a send to an unknown partition fails, and a send that only has outdated metadata uses it.
 */
const REFRESH_WAIT_MS = 3000;
/** Metadata is outdated this long after `metadata.max.age.ms`. Without the margin, an age of 0 would block every send. */
const OUTDATED_AFTER_MS = 1000;
/** What a pending send counts against `buffer.memory`, in addition to its record's bytes. */
const SEND_OVERHEAD_BYTES = 256;

interface Send {
  /** Undefined while an async serializer is running, or if it has failed. */
  record: EncodedRecord | undefined;
  isRejected: boolean;
  readonly since: number;
  readonly resolve: (result: Promise<RecordMetadata>) => void;
  readonly reject: (error: unknown) => void;
  next: Send | undefined;
}

interface SendQueue {
  first: Send;
  last: Send;
}

/** The sends that cannot join a batch yet. Each topic has its own queue, so a missing topic delays no other. */
export class PendingSends implements Manager {
  readonly #cluster: ProducerCluster;
  readonly #accumulator: RecordAccumulator;
  readonly #memory: BufferMemory;
  readonly #time: RunningTime;
  readonly #onFailure: (error: unknown) => void;
  readonly #queues = new Map<string, SendQueue>();
  readonly #onLeft = new Map<Send, (() => void)[]>();
  /** The last topic whose metadata was found fresh since `advance` ran. It saves most sends from reading the clock. */
  #upToDate: string | undefined;

  constructor(
    cluster: ProducerCluster,
    accumulator: RecordAccumulator,
    memory: BufferMemory,
    time: RunningTime,
    onFailure: (error: unknown) => void,
  ) {
    this.#cluster = cluster;
    this.#accumulator = accumulator;
    this.#memory = memory;
    this.#time = time;
    this.#onFailure = onFailure;
  }

  topics(): Iterable<string> {
    return this.#queues.keys();
  }

  /** Whether a new send must wait, so that it neither overtakes an earlier send nor uses outdated metadata. */
  holdsUp(topic: string): boolean {
    return (this.#queues.size > 0 && (this.#memory.isExhausted || this.#queues.has(topic))) || this.#isOutdated(topic);
  }

  add(topic: string, record: EncodedRecord | Promise<EncodedRecord>): Promise<RecordMetadata> {
    return new Promise((resolve, reject) => {
      const since = this.#time.now();
      const send: Send = { record: undefined, isRejected: false, since, resolve, reject, next: undefined };
      const queue = this.#queues.get(topic);
      if (queue) queue.last = queue.last.next = send;
      else this.#queues.set(topic, { first: send, last: send });
      this.#memory.waiting += SEND_OVERHEAD_BYTES;
      if (!(record instanceof Promise)) return this.#fill(send, ownCopyOf(record));
      this.#cluster.scheduler.wake();
      record.then(
        (encoded) => this.#fill(send, encoded),
        (error) => this.#reject(send, error),
      );
    });
  }

  /** Resolves when all the sends that are here now have joined a batch, or failed. */
  cleared(): Promise<unknown> {
    const left = [...this.#queues.values()].map(
      ({ last }) =>
        new Promise<void>((resolve) => this.#onLeft.set(last, [...(this.#onLeft.get(last) ?? []), resolve])),
    );
    return Promise.all(left);
  }

  /** Fails the sends to one topic, or to all. */
  fail(error: unknown, onlyTopic?: string): void {
    for (const [topic, queue] of this.#queues) {
      if (onlyTopic !== undefined && topic !== onlyTopic) continue;
      while (this.#queues.has(topic)) this.#reject(this.#shift(topic, queue), error);
    }
  }

  advance(): number {
    this.#memory.isExhausted = false;
    this.#upToDate = undefined;
    if (this.#queues.size === 0) return Infinity;
    const now = this.#time.now();
    // The oldest goes first, or small records could keep a large one waiting for room for ever.
    const queues = [...this.#queues].sort(([, a], [, b]) => a.first.since - b.first.since);
    return queues.reduce((first, [topic, queue]) => Math.min(first, this.#serve(topic, queue, now)), Infinity);
  }

  #serve(topic: string, queue: SendQueue, now: number): number {
    const { metadata, context } = this.#cluster;
    const maxBlockMs = context.settings["max.block.ms"];
    while (this.#queues.has(topic)) {
      const send = queue.first;
      const refreshedBy = send.since + Math.min(maxBlockMs, REFRESH_WAIT_MS);
      if (now < refreshedBy && this.#isOutdated(topic)) return this.#time.nextCheckFor(refreshedBy);
      const blockedOn = send.isRejected ? undefined : this.#admit(send);
      const deadline = blockedOn === "partition" ? refreshedBy : send.since + maxBlockMs;
      if (blockedOn === "partition") metadata.invalidate(topic);
      if (blockedOn && now < deadline) {
        if (blockedOn === "memory") this.#memory.isExhausted = true;
        return this.#time.nextCheckFor(deadline);
      }
      // In a transaction, one failed send fails all the others, so the queue may be gone by now.
      if (this.#queues.has(topic)) this.#shift(topic, queue);
      if (blockedOn) this.#reject(send, this.#explain(topic, blockedOn, send));
    }
    return Infinity;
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
    if (isOld && ![...this.#accumulator.active].some((queue) => queue.topic === topic)) return true;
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
      const { message, cause } = timeoutError(what, settings["max.block.ms"], known?.error ?? network.lastError());
      return new KafkaError("TIMEOUT", message, { retriable: true, cause, topic });
    }
    const cause = blockedOn === "memory" ? network.lastError() : undefined;
    const why =
      blockedOn === "memory"
        ? `All ${settings["buffer.memory"]} bytes of buffer.memory are in use: await ready() between sends. ${cause?.message ?? ""}`
        : "Its serializer has not finished.";
    const message = `${what} timed out after ${settings["max.block.ms"]} ms. ${why}`.trim();
    return new KafkaError("TIMEOUT", message, { retriable: true, cause, topic });
  }

  #fill(send: Send, record: EncodedRecord): void {
    if (send.isRejected) return;
    send.record = record;
    this.#memory.waiting += record.fieldsSize;
    this.#cluster.scheduler.wake();
  }

  #reject(send: Send, error: unknown): void {
    if (send.isRejected) return;
    send.isRejected = true;
    send.reject(error);
    this.#onFailure(error);
    this.#cluster.scheduler.wake();
  }

  #shift(topic: string, queue: SendQueue): Send {
    const send = queue.first;
    if (send.next) queue.first = send.next;
    else this.#queues.delete(topic);
    this.#memory.waiting -= SEND_OVERHEAD_BYTES + (send.record?.fieldsSize ?? 0);
    for (const resolve of this.#onLeft.get(send) ?? []) resolve();
    this.#onLeft.delete(send);
    return send;
  }
}
