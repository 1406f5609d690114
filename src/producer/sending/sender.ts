import { timeoutError } from "../../cluster/calls.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { whenDone } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import type { BufferMemory } from "../batching/buffer-memory.ts";
import type { PartitionQueue } from "../batching/partition-queue.ts";
import type { ProducerBatch } from "../batching/producer-batch.ts";
import type { RecordAccumulator } from "../batching/record-accumulator.ts";
import type { ProducerCluster } from "../config.ts";
import type { RunningTime } from "../running-time.ts";
import { produce, type ReadyBatch } from "./produce-request.ts";
import type { ProducerIdSource } from "./producer-id-manager.ts";

export interface SenderParts {
  readonly cluster: ProducerCluster;
  readonly accumulator: RecordAccumulator;
  readonly memory: BufferMemory;
  readonly time: RunningTime;
  readonly producerIds: ProducerIdSource;
}

/** Decides when batches leave, which share a request, and when they have run out of time. */
export class Sender implements Manager {
  /** While above 0, no batch lingers. */
  flushes = 0;
  readonly #parts: SenderParts;
  /** The requests that each broker has yet to answer. */
  readonly #inFlight = new Map<number, Set<PromiseLike<unknown>>>();

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  /** Resolves when the brokers have read all that was sent so far. Only `acks` 0 settles sends before that. */
  drained(): Promise<unknown> {
    return Promise.allSettled([...this.#inFlight.values()].flatMap((requests) => [...requests]));
  }

  advance(now: number): number {
    const { cluster, accumulator, time, producerIds } = this.#parts;
    if (accumulator.active.size === 0) return Infinity;
    const runningNow = time.now();
    const byLeader = new Map<Node, PartitionQueue[]>();
    let next = Infinity;

    for (const queue of accumulator.active) {
      if ((queue.batches[0] as ProducerBatch).expiresAt <= runningNow) this.#expire(queue, runningNow);
      const [oldest] = queue.batches;
      if (!oldest) continue;
      next = Math.min(next, time.nextCheckFor(oldest.expiresAt));
      const leader = cluster.metadata.leader(queue);
      if (leader instanceof KafkaError) queue.lastError = leader;
      else if (queue.backoff.retryAt > now) next = Math.min(next, queue.backoff.retryAt);
      else if (producerIds.identityFor(queue)) byLeader.get(leader)?.push(queue) ?? byLeader.set(leader, [queue]);
    }
    for (const [leader, queues] of byLeader) next = Math.min(next, this.#serve(leader, queues, now));
    return next;
  }

  /** Sends for as long as a batch is due, with the others that can come along. Gives the time when the next is. */
  #serve(leader: Node, queues: PartitionQueue[], now: number): number {
    const { cluster, memory, producerIds } = this.#parts;
    const { settings } = cluster.context;
    const lingerMs = this.flushes > 0 || memory.isExhausted ? 0 : settings["linger.ms"];
    const requests = this.#inFlight.get(leader.id) ?? new Set();
    this.#inFlight.set(leader.id, requests);

    while (requests.size < settings["max.in.flight.requests.per.connection"]) {
      let dueAt = Infinity;
      for (const queue of queues) {
        const batch = queue.next(leader);
        if (!batch) continue;
        const isFull = batch.isClosed || batch.writer.size >= settings["batch.size"];
        dueAt = Math.min(dueAt, isFull ? now : batch.createdAt + lingerMs);
      }
      if (dueAt > now) return dueAt;
      const batches = this.#pack(leader, queues);
      if (batches.length === 0) break;
      const request = produce(cluster, leader, batches, producerIds.maxProduceVersion);
      requests.add(request);
      whenDone(request, () => {
        requests.delete(request);
        cluster.scheduler.wake();
      });
    }
    return Infinity;
  }

  /** A batch from each queue, as far as `max.request.size` allows. Those that are served go to the back. */
  #pack(leader: Node, queues: PartitionQueue[]): ReadyBatch[] {
    const { cluster, accumulator, producerIds } = this.#parts;
    const batches: ReadyBatch[] = [];
    let room = cluster.context.settings["max.request.size"];
    let visited = 0;
    for (; visited < queues.length; visited++) {
      const queue = queues[visited] as PartitionQueue;
      const batch = queue.next(leader);
      const identity = batch && producerIds.identityFor(queue);
      if (!batch || !identity) continue;
      if (batch.writer.size > room && batches.length > 0) break;
      const bytes = queue.prepare(batch, identity);
      if (!bytes) {
        producerIds.renew();
        continue;
      }
      room -= bytes.length;
      queue.sent(batch, leader);
      batches.push({ queue, batch, bytes });
      accumulator.active.delete(queue);
      accumulator.active.add(queue);
    }
    for (const queue of queues.splice(0, visited)) queues.push(queue);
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
