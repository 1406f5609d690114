import type { Manager } from "../../common/time/scheduler.ts";
import type { ConsumerCluster } from "../context.ts";
import { DESERIALIZE_SLICE_MS } from "../fetch/decoded-records.ts";
import type { FetchBuffer } from "../fetch/fetch-buffer.ts";
import type { FetchMemory } from "../fetch/fetch-memory.ts";
import type { PartitionBuffer } from "../fetch/partition-buffer.ts";
import { PendingDeserializers } from "./pending-deserializers.ts";

/** How long a partition is served while others are waiting. Long enough to make switching cheap. */
const TURN_MS = 50;

/** One partition's turn at being served. Until `endTurn`, nobody else gets that partition. */
export interface Turn {
  readonly buffer: PartitionBuffer;
}

interface TurnOptions {
  /** The records come in batches that are as large as possible. */
  readonly fillsUp?: boolean;
  /** That of `run`. */
  readonly concurrency?: number;
  /** What a poll still has room for. If it decoded more, every later poll would be put together from two parts. */
  readonly wanted?: number;
}

interface OpenTurn extends Turn {
  endsAt: number;
  readonly fillsUp: boolean;
  /** The partition went ahead of the queue because its deserializer had answered. It may not decode more in this turn. */
  readonly isResumed: boolean;
  /** The partition's position and drained fetches when the turn began. */
  readonly startOffset: bigint | undefined;
  readonly drainedAtStart: number;
}

/**
 * Decides which partition is served next. `poll`, `for await` and `run` all get their records here.
 *
 * A partition is in at most one place: the queue, a turn, or waiting for its deserializer. Every change in its state
 * or its buffer passes through `#offer`, which queues it if it has something for the caller.
 */
export class FetchCollector implements Manager {
  readonly deserializers: PendingDeserializers;
  readonly #cluster: ConsumerCluster;
  readonly #memory: FetchMemory;
  readonly #onReady: () => void;
  readonly #queue: PartitionBuffer[] = [];
  /** Those whose deserializer has just answered. They go first, before their records are dropped to make room. */
  readonly #resumed: PartitionBuffer[] = [];
  /** Those that are queued, resumed or in a turn. */
  readonly #placed = new Set<PartitionBuffer>();
  /** The partition that began to wait for its deserializer last, and until when it may hold up others. */
  #lastPending: { readonly buffer: PartitionBuffer; readonly until: number } | undefined;
  #retryAt = Infinity;

  /** `onReady` is called when `nextTurn` may have something new to give. */
  constructor(cluster: ConsumerCluster, buffers: FetchBuffer, onReady: () => void) {
    this.#cluster = cluster;
    this.#memory = buffers.memory;
    this.#onReady = onReady;
    this.deserializers = new PendingDeserializers(cluster, (buffer) => this.#offer(buffer));
    buffers.onRecords((buffer) => this.#offer(buffer));
  }

  /** Whether any partition is waiting for a turn. */
  get hasWaiting(): boolean {
    return this.#queue.length > 0 || this.#resumed.length > 0;
  }

  /** Starts the turn of the next partition that has records ready or a failure to report. */
  nextTurn({ fillsUp = false, concurrency = Infinity, wanted }: TurnOptions = {}): Turn | undefined {
    const { clock } = this.#cluster.context;
    const sliceEndsAt = clock.now() + DESERIALIZE_SLICE_MS;
    while (this.hasWaiting) {
      const isResumed = this.#resumed.length > 0;
      if (!isResumed && this.#mustWaitForDeserializer(clock.now(), concurrency)) return undefined;
      const buffer = (isResumed ? this.#resumed : this.#queue).shift() as PartitionBuffer;
      const drainedAtStart = buffer.drainedCount;
      buffer.setIdle(false);
      if (buffer.state.isDeliverable && this.#prepare(buffer, fillsUp, wanted)) {
        this.#memory.setHandlerIdle(false);
        const startOffset = buffer.state.position?.offset;
        const turn: OpenTurn = {
          buffer,
          endsAt: clock.now() + TURN_MS,
          fillsUp,
          isResumed,
          startOffset,
          drainedAtStart,
        };
        return turn;
      }
      this.#release(buffer);
      // Asynchronous deserializers may compute for long before they return their promise.
      if (clock.now() >= sliceEndsAt) return void clock.nextTurn().then(this.#onReady);
    }
    this.#memory.setHandlerIdle(true);
    return undefined;
  }

  /**
   * Whether the turn goes on, with records ready or a failure to report. If `givesWay`, it ends for a waiting
   * partition once its time is up or it has read a large fetch to the end.
   */
  continues(turn: Turn, now: number, givesWay: boolean, wanted?: number): boolean {
    const open = turn as OpenTurn;
    const { buffer } = open;
    if (!buffer.state.isDeliverable) return false;
    if (now < open.endsAt && buffer.readyCount > 0) return true;
    if (givesWay && this.hasWaiting && this.#isOver(open, now)) return false;
    return this.#prepare(buffer, open.fillsUp, wanted);
  }

  /** Whether the turn goes on for as long as it has records ready. */
  isUncontested(turn: Turn, now: number): boolean {
    return now < (turn as OpenTurn).endsAt || !this.hasWaiting;
  }

  /** The partition goes to the back of the queue, if it has more. */
  endTurn({ buffer }: Turn): void {
    this.#release(buffer);
  }

  /** The partition is not served until `endTurn`, which may be long in coming. Its decoded records may be dropped. */
  suspendTurn({ buffer }: Turn): void {
    buffer.retireDecoded();
    buffer.setIdle(true);
  }

  advance(now: number): number {
    if (now >= this.#retryAt) {
      this.#retryAt = Infinity;
      this.#onReady();
    }
    return Math.min(this.#retryAt, this.deserializers.advance(now));
  }

  #isOver({ buffer, endsAt, isResumed, startOffset, drainedAtStart }: OpenTurn, now: number): boolean {
    const offset = buffer.state.position?.offset;
    // Every turn delivers something, however long it had to wait for the event loop.
    if (offset === startOffset) return false;
    if (now >= endsAt || isResumed) return true;
    // Reading fetches in the order of their arrival frees each frame early. Small ones are not worth a turn each.
    const count = Number((offset ?? 0n) - (startOffset ?? 0n));
    return buffer.drainedCount > drainedAtStart && count >= this.#cluster.context.settings["max.poll.records"];
  }

  /** Decodes until the partition has records ready or a failure. False if it runs out, or waits for a deserializer. */
  #prepare(buffer: PartitionBuffer, fillsUp: boolean, wanted: number | undefined): boolean {
    while (buffer.readyCount === 0) {
      buffer.retireDecoded();
      const { decoded } = buffer;
      if (decoded) {
        decoded.deserialize();
        // A deserializer is the caller's code, and may have paused or moved the partition.
        if (!buffer.state.isDeliverable) return false;
        if (decoded === buffer.decoded) return decoded.readyCount > 0 || decoded.failure !== undefined;
      } else if (buffer.failure !== undefined) {
        return true;
      } else if (buffer.isEmpty) {
        return false;
      } else {
        buffer.decode(fillsUp, wanted);
      }
    }
    return true;
  }

  #release(buffer: PartitionBuffer): void {
    buffer.retireDecoded();
    this.#placed.delete(buffer);
    if (isAwaitingDeserializer(buffer)) {
      this.deserializers.add(buffer);
      this.#lastPending = { buffer, until: this.#cluster.context.clock.now() + TURN_MS };
    } else {
      this.#offer(buffer);
    }
  }

  #offer(buffer: PartitionBuffer): void {
    if (this.#placed.has(buffer) || isAwaitingDeserializer(buffer)) return;
    const isResumed = this.deserializers.delete(buffer);
    const isReady = buffer.state.isDeliverable && (!buffer.isEmpty || buffer.state.error !== undefined);
    buffer.setIdle(!(isReady && isResumed));
    if (isReady) {
      this.#placed.add(buffer);
      (isResumed ? this.#resumed : this.#queue).push(buffer);
      this.#memory.setHandlerIdle(false);
    }
    if (isReady || isResumed) this.#onReady();
  }

  /**
   * Deserializers work on several partitions at once while memory allows. After that, the next partition waits for
   * the last one's deserializer, but only for a turn's time: that deserializer may never answer.
   *
   * Each waiting partition holds a batch, so `concurrency` limits their number. The limit is one higher, so that a
   * single deserializer that hangs never stops the other partitions.
   */
  #mustWaitForDeserializer(now: number, concurrency: number): boolean {
    const last = this.#lastPending;
    const lastUntil = last && this.deserializers.has(last.buffer) ? last.until : now;
    const until = this.deserializers.size > concurrency ? now + TURN_MS : lastUntil;
    if (now >= until || this.#memory.makeDecodeRoom()) return false;
    this.#retryAt = until;
    this.#cluster.scheduler.wake();
    return true;
  }
}

function isAwaitingDeserializer({ decoded }: PartitionBuffer): boolean {
  return decoded?.readyCount === 0 && decoded.awaited !== undefined;
}
