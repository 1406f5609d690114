import type { AnyRecord } from "../fetch/decoded-records.ts";
import type { PollLoop } from "./poll-loop.ts";
import type { Delivery } from "./pull-reader.ts";

const DONE: IteratorReturnResult<undefined> = { value: undefined, done: true };

/** `for await` over a consumer. Written by hand, since an async generator costs several promises a record. */
export class RecordIterator implements AsyncIterableIterator<AnyRecord> {
  readonly #pollLoop: PollLoop;
  readonly #delivery: Delivery;
  readonly #beginReading: () => void;
  #current: AnyRecord | undefined;
  #hasEnded = false;

  constructor(pollLoop: PollLoop, delivery: Delivery, beginReading: () => void) {
    this.#pollLoop = pollLoop;
    this.#delivery = delivery;
    this.#beginReading = beginReading;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<AnyRecord, undefined>> {
    const value = this.#current && this.#pollLoop.passAtOnce() ? this.#delivery.takeFollowing() : undefined;
    if (!value) return this.#wait();
    this.#current = value;
    // With the fields in this order, V8 knows that it is no thenable.
    return Promise.resolve({ value, done: false });
  }

  /** Called on `break`, `return` or a throw in the loop's body, whose record is then not finished. */
  async return(): Promise<IteratorReturnResult<undefined>> {
    if (this.#current) this.#delivery.takeBack(this.#current);
    this.#current = undefined;
    this.#hasEnded = true;
    this.#pollLoop.notify();
    return DONE;
  }

  async #wait(): Promise<IteratorResult<AnyRecord, undefined>> {
    if (this.#hasEnded || this.#pollLoop.isClosed) return DONE;
    this.#beginReading();
    this.#current = undefined;
    const collect = () => {
      if (this.#hasEnded) return null;
      this.#current = this.#delivery.takeOne();
      return this.#current;
    };
    const value = await this.#pollLoop.wait({ collect });
    return value ? { value, done: false } : DONE;
  }
}
