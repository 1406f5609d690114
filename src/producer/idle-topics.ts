import type { Manager } from "../common/time/scheduler.ts";
import type { ProducerCluster } from "./config.ts";
import { MinHeap } from "./min-heap.ts";

export interface IdleTopicsListener {
  isInUse(topic: string): boolean;
  forget(topic: string): void;
}

/** Has the producer forget each topic that it has not used for `metadata.max.idle.ms`. */
export class IdleTopics implements Manager {
  readonly #context: ProducerCluster["context"];
  readonly #listener: IdleTopicsListener;
  readonly #lastUsedAt = new MinHeap<string>();

  constructor(context: ProducerCluster["context"], listener: IdleTopicsListener) {
    this.#context = context;
    this.#listener = listener;
  }

  /** Call this when a topic's use begins, and when it ends. */
  touch(topic: string): void {
    this.#lastUsedAt.set(topic, this.#context.clock.now());
  }

  /** Sets no timer, which would keep the process alive. A producer that does nothing does not grow either. */
  advance(now: number): number {
    for (const topic of this.#lastUsedAt.takeUpTo(now - this.#context.settings["metadata.max.idle.ms"])) {
      if (this.#listener.isInUse(topic)) this.touch(topic);
      else this.#listener.forget(topic);
    }
    return Infinity;
  }
}
