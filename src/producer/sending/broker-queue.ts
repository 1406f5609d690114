import type { Node } from "../../network/node.ts";
import type { PartitionQueue } from "../batching/partition-queue.ts";
import { MinHeap } from "../min-heap.ts";

/** The partitions that have a batch for one broker, which only `linger.ms` or the in-flight limit holds back. */
export class BrokerQueue {
  /** The broker's address can change with the metadata. */
  node: Node;
  /** The requests that the broker has not answered yet. */
  readonly inFlight = new Set<PromiseLike<unknown>>();
  readonly #partitions = new Set<PartitionQueue>();
  readonly #lingeringSince = new MinHeap<PartitionQueue>();

  constructor(node: Node) {
    this.node = node;
  }

  /** The partition that has waited longest comes first. */
  get partitions(): ReadonlySet<PartitionQueue> {
    return this.#partitions;
  }

  get hasFullBatch(): boolean {
    return this.#lingeringSince.firstKey === -Infinity;
  }

  /** When the first batch must be sent. Infinity if there is none. */
  dueAt(lingerMs: number): number {
    return this.#lingeringSince.firstKey + lingerMs;
  }

  /** `lingeringSince` is -Infinity for a full batch. A partition that is already here keeps its place. */
  add(queue: PartitionQueue, lingeringSince: number): void {
    this.#partitions.add(queue);
    this.#lingeringSince.set(queue, lingeringSince);
  }

  delete(queue: PartitionQueue): void {
    this.#partitions.delete(queue);
    this.#lingeringSince.delete(queue);
  }
}
