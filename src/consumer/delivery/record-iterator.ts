import type { AnyRecord } from "../fetch/decoded-records.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { PollLoop } from "./poll-loop.ts";
import type { PullReader } from "./pull-reader.ts";
import type { ReadLimit } from "./read-limit.ts";
import { refuseStreamReader } from "./stream-reader.ts";

const DONE: IteratorReturnResult<undefined> = { value: undefined, done: true };

/** `for await` over a consumer. Written by hand, since an async generator costs several promises a record. */
export class RecordIterator implements AsyncIterableIterator<AnyRecord> {
  readonly #pollLoop: PollLoop;
  readonly #reader: PullReader;
  readonly #beginReading: () => void;
  readonly #limit: ReadLimit | undefined;
  /** For `throw`: the first offset that this iterator gave of each partition since that partition's last seek. */
  readonly #starts = new Map<PartitionState, { readonly progress: object | undefined; readonly offset: bigint }>();
  #current: AnyRecord | undefined;
  #hasEnded = false;
  #mustRefuseStream: boolean;

  constructor(
    pollLoop: PollLoop,
    reader: PullReader,
    beginReading: () => void,
    isAutoCommit: boolean,
    limit?: ReadLimit,
  ) {
    this.#limit = limit;
    this.#mustRefuseStream = isAutoCommit;
    this.#pollLoop = pollLoop;
    this.#reader = reader;
    this.#beginReading = beginReading;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<AnyRecord, undefined>> {
    const value = this.#current && this.#pollLoop.passAtOnce() ? this.#reader.takeFollowing(this.#limit) : undefined;
    if (!value) return this.#wait();
    this.#current = value;
    // With the fields in this order, V8 knows that it is no thenable.
    return Promise.resolve({ value, done: false });
  }

  /** Called on `break`, `return` or a throw in the loop's body, whose record is then not finished. */
  async return(): Promise<IteratorReturnResult<undefined>> {
    if (this.#current) this.#reader.takeBack(this.#current);
    this.#current = undefined;
    this.#hasEnded = true;
    this.#pollLoop.notify();
    return DONE;
  }

  /**
   * A stream calls this when it fails, and `for await` never does. A stream reads ahead, so nobody knows which of
   * its records were handled. All that are not committed yet will come again.
   */
  throw(error: unknown): Promise<never> {
    void this.return();
    for (const [state, { progress, offset }] of this.#starts) {
      if (state.progress !== progress) continue;
      const { committed } = state;
      state.startAt({ offset: committed !== undefined && committed > offset ? committed : offset, leaderEpoch: null });
    }
    this.#starts.clear();
    return Promise.reject(error);
  }

  async #wait(): Promise<IteratorResult<AnyRecord, undefined>> {
    if (this.#hasEnded || this.#pollLoop.isClosed) return this.#done();
    if (this.#mustRefuseStream) refuseStreamReader();
    this.#mustRefuseStream = false;
    this.#beginReading();
    this.#current = undefined;
    const take = () => {
      this.#current = this.#reader.takeOne(this.#limit);
      if (this.#current) this.#noteStart(this.#reader.current as PartitionState, this.#current.offset);
      return this.#current;
    };
    const collect = () => {
      if (this.#hasEnded) return null;
      return this.#limit ? this.#limit.collect(take) : take();
    };
    const value = await this.#pollLoop.wait({ collect });
    return value ? { value, done: false } : this.#done();
  }

  #done(): IteratorReturnResult<undefined> {
    if (!this.#hasEnded) this.#limit?.throwIfInterrupted();
    return DONE;
  }

  #noteStart(state: PartitionState, offset: bigint): void {
    const { progress } = state;
    if (this.#starts.get(state)?.progress === progress) return;
    this.#starts.set(state, { progress, offset });
    // Rebalances leave old partitions behind. Sweeping at powers of two keeps the cost for each one constant.
    const { size } = this.#starts;
    if ((size & (size - 1)) === 0) for (const old of this.#starts.keys()) if (!old.progress) this.#starts.delete(old);
  }
}
