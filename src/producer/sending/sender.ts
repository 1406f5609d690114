import { timeoutError } from "../../cluster/calls.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import type { BufferMemory } from "../batching/buffer-memory.ts";
import type { PartitionQueue } from "../batching/partition-queue.ts";
import type { RecordAccumulator } from "../batching/record-accumulator.ts";
import type { ProducerCluster } from "../config.ts";
import { MinHeap } from "../min-heap.ts";
import type { RunningTime } from "../running-time.ts";
import { BrokerQueue } from "./broker-queue.ts";
import { produce, type ReadyBatch } from "./produce-request.ts";
import type { ProducerIdSource } from "./producer-id-manager.ts";

/** With no `linger.ms`, the longest that a batch waits for its broker to answer the requests in flight. */
const BUSY_LINGER_MS = 5;

export interface SenderParts {
  readonly cluster: ProducerCluster;
  readonly accumulator: RecordAccumulator;
  readonly memory: BufferMemory;
  readonly time: RunningTime;
  readonly producerIds: ProducerIdSource;
}

/**
 * Decides when batches are sent, which go in one request, and when they time out.
 *
 * Each partition with batches is filed under what it waits for: its broker, the end of a backoff, or a producer id. It
 * is looked at again only when that wait ends, when it reports a change, or when the metadata changes.
 */
export class Sender implements Manager {
  readonly #parts: SenderParts;
  readonly #brokers = new Map<number, BrokerQueue>();
  /** The partitions to look at in the next `advance`. */
  readonly #changed = new Set<PartitionQueue>();
  readonly #waitingForBroker = new Map<PartitionQueue, BrokerQueue>();
  readonly #waitingForProducerId = new Set<PartitionQueue>();
  /** By the end of the backoff. */
  readonly #backingOff = new MinHeap<PartitionQueue>();
  /** Every partition with batches, by the time at which its oldest expires. */
  readonly #expiries = new MinHeap<PartitionQueue>();
  #metadataVersion = -1;
  #producerIdVersion = -1;
  #flushes = 0;

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  /**
   * Call this after any change to a partition's batches that may affect when they are sent. The sender looks at the end
   * of this turn of the event loop, so all that is sent in one turn can share a request.
   */
  onChange(queue: PartitionQueue): void {
    this.#changed.add(queue);
    this.#parts.cluster.scheduler.wakeNextTurn();
  }

  /** No batch lingers until the matching `endFlush`. */
  beginFlush(): void {
    this.#flushes++;
    this.#parts.cluster.scheduler.wake();
  }

  endFlush(): void {
    this.#flushes--;
  }

  /** Resolves when the brokers have read all that was sent so far. Only `acks` 0 settles sends before that. */
  drained(): Promise<unknown> {
    return Promise.allSettled([...this.#brokers.values()].flatMap(({ inFlight }) => [...inFlight]));
  }

  advance(now: number): number {
    if (this.#changed.size === 0 && this.#expiries.first === undefined) return Infinity;
    const { time } = this.#parts;
    const runningNow = time.now();
    this.#collectChanges(now, runningNow);
    // An expiry can fail other partitions' batches. Those partitions join the set, and this loop reaches them too.
    for (const queue of this.#changed) {
      if ((queue.batches[0]?.expiresAt ?? Infinity) <= runningNow) this.#expire(queue, runningNow);
      this.#changed.delete(queue);
      this.#file(queue, now);
    }
    let next = Infinity;
    for (const broker of this.#brokers.values()) next = Math.min(next, this.#sendDue(broker, now));
    const expiresAt = this.#expiries.firstKey;
    return Math.min(next, this.#backingOff.firstKey, expiresAt === Infinity ? Infinity : time.nextCheckFor(expiresAt));
  }

  /** Adds the partitions whose wait may have ended to `#changed`. */
  #collectChanges(now: number, runningNow: number): void {
    const { cluster, accumulator, producerIds } = this.#parts;
    if (this.#metadataVersion !== cluster.metadata.version) {
      this.#metadataVersion = cluster.metadata.version;
      for (const queue of accumulator.activeQueues()) this.#changed.add(queue);
    }
    if (this.#producerIdVersion !== producerIds.version) {
      this.#producerIdVersion = producerIds.version;
      for (const queue of this.#waitingForProducerId) this.#changed.add(queue);
    }
    for (const queue of this.#backingOff.takeUpTo(now)) this.#changed.add(queue);
    for (const queue of this.#expiries.takeUpTo(runningNow)) this.#changed.add(queue);
  }

  /** Files a partition under what it waits for now. */
  #file(queue: PartitionQueue, now: number): void {
    const { cluster, producerIds } = this.#parts;
    this.#waitingForProducerId.delete(queue);
    this.#backingOff.delete(queue);
    const oldest = queue.batches[0];
    if (oldest) this.#expiries.set(queue, oldest.expiresAt);
    else this.#expiries.delete(queue);

    const leader = oldest && cluster.metadata.leader(queue);
    let broker: BrokerQueue | undefined;
    if (leader instanceof KafkaError) {
      queue.lastError = leader;
    } else if (leader) {
      if (queue.backoff.retryAt > now) this.#backingOff.set(queue, queue.backoff.retryAt);
      else if (!producerIds.identityFor(queue)) this.#waitingForProducerId.add(queue);
      else broker = this.#offer(queue, leader);
    }
    const previous = this.#waitingForBroker.get(queue);
    if (previous !== broker) previous?.delete(queue);
    if (broker) this.#waitingForBroker.set(queue, broker);
    else this.#waitingForBroker.delete(queue);
  }

  /** Adds the partition to its leader's queue, unless it must first wait for a response. */
  #offer(queue: PartitionQueue, leader: Node): BrokerQueue | undefined {
    const batch = queue.next(leader);
    if (!batch) return undefined;
    const broker = this.#brokers.get(leader.id) ?? new BrokerQueue(leader);
    this.#brokers.set(leader.id, broker);
    broker.node = leader;
    const isFull = batch.isClosed || batch.writer.size >= this.#parts.cluster.context.settings["batch.size"];
    broker.add(queue, isFull ? -Infinity : batch.createdAt);
    return broker;
  }

  /** Sends requests while a batch is due. Batches that still linger go along. Returns when the next batch is due. */
  #sendDue(broker: BrokerQueue, now: number): number {
    const { cluster, accumulator, producerIds } = this.#parts;
    const { settings } = cluster.context;
    while (broker.inFlight.size < settings["max.in.flight.requests.per.connection"]) {
      const dueAt = broker.dueAt(this.#lingerMs(broker));
      if (dueAt > now) return dueAt;
      const batches = this.#drain(broker, now);
      if (batches.length === 0) break;
      const request = produce(cluster, broker.node, batches, {
        maxVersion: producerIds.maxProduceVersion,
        frameMemory: accumulator.pool,
      });
      broker.inFlight.add(request);
      whenDone(request, () => {
        broker.inFlight.delete(request);
        // A full batch leaves at once. Others wait for the records of the callers that this response lets go on.
        if (broker.hasFullBatch) cluster.scheduler.wake();
        else cluster.scheduler.wakeNextTurn();
      });
    }
    return Infinity;
  }

  /** How long a batch that is not full waits for more records. */
  #lingerMs(broker: BrokerQueue): number {
    const { cluster, memory } = this.#parts;
    const { acks, "linger.ms": lingerMs } = cluster.context.settings;
    if (this.#flushes > 0 || memory.isExhausted) return 0;
    // A broker handles a connection's requests one at a time, so waiting for a busy one costs little. With `acks` 0
    // nobody waits for the broker at all.
    return lingerMs ?? (broker.inFlight.size > 0 && acks !== 0 ? BUSY_LINGER_MS : 0);
  }

  /** Takes one batch from each partition, up to `max.request.size`. Those partitions go to the back of the queue. */
  #drain(broker: BrokerQueue, now: number): ReadyBatch[] {
    const { cluster, producerIds } = this.#parts;
    const batches: ReadyBatch[] = [];
    const visited: PartitionQueue[] = [];
    let bytesLeft = cluster.context.settings["max.request.size"];
    for (const queue of broker.partitions) {
      const batch = queue.next(broker.node);
      if (batch && batch.writer.size > bytesLeft && batches.length > 0) break;
      broker.delete(queue);
      visited.push(queue);
      const identity = batch && producerIds.identityFor(queue);
      if (!batch || !identity || !queue.compress(batch)) continue;
      const bytes = queue.prepare(batch, identity);
      if (!bytes) {
        producerIds.renew();
        continue;
      }
      bytesLeft -= bytes.length;
      queue.sent(batch, broker.node);
      batches.push({ queue, batch, bytes });
    }
    for (const queue of visited) this.#file(queue, now);
    return batches;
  }

  #expire(queue: PartitionQueue, runningNow: number): void {
    const { cluster, producerIds } = this.#parts;
    const { topic, partition } = queue;
    queue.abandon(
      ({ expiresAt }) => expiresAt <= runningNow,
      ({ wasSent }) => {
        const { message, cause } = timeoutError(
          `Sending to ${nameOf(queue)}`,
          cluster.context.settings["delivery.timeout.ms"],
          queue.lastError ?? producerIds.lastError ?? cluster.network.lastError(),
        );
        const outcome = wasSent ? "The record may have been written." : "The record was not sent.";
        return new KafkaError("TIMEOUT", `${message} ${outcome}`, { retriable: true, cause, topic, partition });
      },
    );
  }
}
