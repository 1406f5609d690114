import { timeoutError } from "../../cluster/calls.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { ProducerCluster } from "../config.ts";
import { type EncodedRecord, ownCopyOf } from "../encoder.ts";
import type { RunningTime } from "../running-time.ts";
import type { Accumulator, Lack } from "./accumulator.ts";
import type { BufferMemory } from "./buffer-memory.ts";
import type { RecordMetadata } from "./producer-batch.ts";

/**
 * How long a send waits for newer metadata. A partition that was added a moment ago may not be in every broker's.
 * After this, a partition that is still unknown is a mistake, and metadata that is only outdated will have to do.
 */
const REFRESH_WAIT_MS = 3000;
/** Metadata this far past `metadata.max.age.ms` was not being kept fresh. The margin lets an age of 0 work. */
const OUTDATED_AFTER_MS = 1000;
/** What a send counts for in `buffer.memory` beside its bytes, and while its serializer is at work. */
const SEND_OVERHEAD_BYTES = 256;

interface Send {
  /** Undefined while a serializer is at work, and after it has failed. */
  record: EncodedRecord | undefined;
  isRejected: boolean;
  readonly since: number;
  readonly resolve: (result: Promise<RecordMetadata>) => void;
  readonly reject: (error: unknown) => void;
  next: Send | undefined;
}

interface Line {
  first: Send;
  last: Send;
}

/** The sends that cannot join a batch yet. Each topic has its own line, so that a missing one holds up no other. */
export class Backlog implements Manager {
  readonly #cluster: ProducerCluster;
  readonly #accumulator: Accumulator;
  readonly #memory: BufferMemory;
  readonly #time: RunningTime;
  readonly #onFailure: (error: unknown) => void;
  readonly #lines = new Map<string, Line>();
  readonly #onLeft = new Map<Send, (() => void)[]>();
  /** The last topic found to be up to date since `advance` ran, which spares most sends a look at the clock. */
  #upToDate: string | undefined;

  constructor(
    cluster: ProducerCluster,
    accumulator: Accumulator,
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
    return this.#lines.keys();
  }

  /** Whether a new send to the topic must join the backlog, or else pass an earlier one or go by outdated metadata. */
  holdsUp(topic: string): boolean {
    return (this.#lines.size > 0 && (this.#memory.isExhausted || this.#lines.has(topic))) || this.#isOutdated(topic);
  }

  add(topic: string, record: EncodedRecord | Promise<EncodedRecord>): Promise<RecordMetadata> {
    return new Promise((resolve, reject) => {
      const since = this.#time.now();
      const send: Send = { record: undefined, isRejected: false, since, resolve, reject, next: undefined };
      const line = this.#lines.get(topic);
      if (line) line.last = line.last.next = send;
      else this.#lines.set(topic, { first: send, last: send });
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
    const left = [...this.#lines.values()].map(
      ({ last }) =>
        new Promise<void>((resolve) => this.#onLeft.set(last, [...(this.#onLeft.get(last) ?? []), resolve])),
    );
    return Promise.all(left);
  }

  /** Fails the sends to one topic, or to all. */
  fail(error: unknown, onlyTopic?: string): void {
    for (const [topic, line] of this.#lines) {
      if (onlyTopic !== undefined && topic !== onlyTopic) continue;
      while (this.#lines.has(topic)) this.#reject(this.#shift(topic, line), error);
    }
  }

  advance(): number {
    this.#memory.isExhausted = false;
    this.#upToDate = undefined;
    if (this.#lines.size === 0) return Infinity;
    const now = this.#time.now();
    // The oldest goes first, or small records could keep a large one waiting for room for ever.
    const lines = [...this.#lines].sort(([, a], [, b]) => a.first.since - b.first.since);
    return lines.reduce((first, [topic, line]) => Math.min(first, this.#serve(topic, line, now)), Infinity);
  }

  #serve(topic: string, line: Line, now: number): number {
    const { metadata, context } = this.#cluster;
    const maxBlockMs = context.settings["max.block.ms"];
    while (this.#lines.has(topic)) {
      const send = line.first;
      const refreshedBy = send.since + Math.min(maxBlockMs, REFRESH_WAIT_MS);
      if (now < refreshedBy && this.#isOutdated(topic)) return this.#time.nextLookFor(refreshedBy);
      const lack = send.isRejected ? undefined : this.#admit(send);
      const deadline = lack === "partition" ? refreshedBy : send.since + maxBlockMs;
      if (lack === "partition") metadata.invalidate(topic);
      if (lack && now < deadline) {
        if (lack === "room") this.#memory.isExhausted = true;
        return this.#time.nextLookFor(deadline);
      }
      // A failure may have emptied the line, if it has doomed a transaction.
      if (this.#lines.has(topic)) this.#shift(topic, line);
      if (lack) this.#reject(send, this.#explain(topic, lack, send));
    }
    return Infinity;
  }

  #admit(send: Send): Lack | "serializer" | undefined {
    if (!send.record) return "serializer";
    if (this.#memory.isExhausted) return "room";
    try {
      const batch = this.#accumulator.append(send.record);
      if (typeof batch === "string") return batch;
      send.resolve(batch.promiseLast());
    } catch (error) {
      this.#reject(send, error);
    }
    return undefined;
  }

  /** An idle topic's metadata is not refreshed, and keys must not be placed by a count of partitions from long ago. */
  #isOutdated(topic: string): boolean {
    if (topic === this.#upToDate) return false;
    const { metadata, context } = this.#cluster;
    const expiresAt = metadata.expiresAt(topic);
    const isOld = expiresAt !== -Infinity && expiresAt + OUTDATED_AFTER_MS < context.clock.now();
    if (isOld && ![...this.#accumulator.active].some((queue) => queue.topic === topic)) return true;
    this.#upToDate = topic;
    return false;
  }

  #explain(topic: string, lack: Lack | "serializer", { record }: Send): KafkaError {
    const { metadata, network, context } = this.#cluster;
    const { settings } = context;
    const known = metadata.topic(topic);
    if (lack === "partition") {
      const partition = record?.partition as number;
      const message = `Cannot send to partition ${partition}: topic "${topic}" has 0 to ${(known?.partitions.size ?? 0) - 1}.`;
      return new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", message, { topic, partition });
    }
    const what = `Sending to topic "${topic}"`;
    if (lack === "topic") {
      const { message, cause } = timeoutError(what, settings["max.block.ms"], known?.error ?? network.lastError());
      return new KafkaError("TIMEOUT", message, { retriable: true, cause, topic });
    }
    const cause = lack === "room" ? network.lastError() : undefined;
    const why =
      lack === "room"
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

  #shift(topic: string, line: Line): Send {
    const send = line.first;
    if (send.next) line.first = send.next;
    else this.#lines.delete(topic);
    this.#memory.waiting -= SEND_OVERHEAD_BYTES + (send.record?.fieldsSize ?? 0);
    for (const resolve of this.#onLeft.get(send) ?? []) resolve();
    this.#onLeft.delete(send);
    return send;
  }
}
