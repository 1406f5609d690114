import type { Manager } from "../../common/time/scheduler.ts";
import type { ConsumerCluster } from "../context.ts";
import type { AnyRecord } from "../fetch/decoded-records.ts";
import type { PartitionBuffer } from "../fetch/partition-buffer.ts";

const CHECK_EVERY_MS = 250;
/** How long records that are deserialized wait for the rest of their batch. */
const BATCH_WAIT_MS = 500;

interface Wait {
  record: AnyRecord | undefined;
  /** When `record` became the one that the partition waits for. */
  since: number;
  /** When records before it were first seen to be deserialized. */
  prefixSince: number | undefined;
}

/** The partitions that wait for an asynchronous deserializer. One that never answers must not go unnoticed. */
export class PendingDeserializers implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #onPrefix: (buffer: PartitionBuffer) => void;
  readonly #waits = new Map<PartitionBuffer, Wait>();
  #checkAt = Infinity;

  /** `onPrefix` is called when a partition stops waiting, and delivers the records before the awaited one. */
  constructor(cluster: ConsumerCluster, onPrefix: (buffer: PartitionBuffer) => void) {
    this.#cluster = cluster;
    this.#onPrefix = onPrefix;
  }

  get size(): number {
    return this.#waits.size;
  }

  has(buffer: PartitionBuffer): boolean {
    return this.#waits.has(buffer);
  }

  add(buffer: PartitionBuffer): void {
    const now = this.#cluster.context.clock.now();
    this.#waits.set(buffer, { record: buffer.decoded?.awaited, since: now, prefixSince: undefined });
    if (this.#checkAt !== Infinity) return;
    this.#checkAt = now + CHECK_EVERY_MS;
    this.#cluster.scheduler.wake();
  }

  delete(buffer: PartitionBuffer): boolean {
    return this.#waits.delete(buffer);
  }

  /** Since when the slowest deserializer has been working on one record. */
  workingSince(): number {
    let first = Infinity;
    for (const { since } of this.#waits.values()) first = Math.min(first, since);
    return first;
  }

  advance(now: number): number {
    if (now < this.#checkAt) return this.#checkAt;
    for (const [buffer, wait] of this.#waits) this.#check(buffer, wait, now);
    this.#checkAt = this.#waits.size > 0 ? now + CHECK_EVERY_MS : Infinity;
    return this.#checkAt;
  }

  #check(buffer: PartitionBuffer, wait: Wait, now: number): void {
    const { settings, log } = this.#cluster.context;
    const { decoded, state } = buffer;
    if (decoded?.awaited !== wait.record) [wait.record, wait.since] = [decoded?.awaited, now];
    if (decoded?.hasPrefix) {
      wait.prefixSince ??= now;
      if (now < wait.prefixSince + BATCH_WAIT_MS) return;
      decoded.releasePrefix();
      this.#onPrefix(buffer);
    } else if (now >= wait.since + settings["request.timeout.ms"]) {
      const message = `Reading waits for a deserializer that has not answered for offset ${wait.record?.offset} of ${state.name}.`;
      log.warnOngoing("deserializer", message);
    }
  }
}
