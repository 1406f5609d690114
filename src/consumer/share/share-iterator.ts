import type { PollLoop } from "../delivery/poll-loop.ts";
import { refuseStreamReader } from "../delivery/stream-reader.ts";
import type { AnyShareRecord } from "./acquired-records.ts";
import type { ShareReader } from "./share-reader.ts";

const DONE: IteratorReturnResult<undefined> = { value: undefined, done: true };

const NO_STREAMS =
  "A stream cannot read from a share consumer: it reads ahead, so records would be accepted before they are handled. " +
  "Use run or for await.";

/** `for await` over a share consumer. */
export class ShareIterator implements AsyncIterableIterator<AnyShareRecord> {
  readonly #pollLoop: PollLoop;
  readonly #reader: ShareReader;
  readonly #beginReading: () => void;
  #current: AnyShareRecord | undefined;
  #state: "new" | "reading" | "ended" = "new";

  constructor(pollLoop: PollLoop, reader: ShareReader, beginReading: () => void) {
    this.#pollLoop = pollLoop;
    this.#reader = reader;
    this.#beginReading = beginReading;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<AnyShareRecord, undefined>> {
    if (this.#state === "ended" || this.#pollLoop.isClosed) return DONE;
    if (this.#state === "new") refuseStreamReader(NO_STREAMS);
    this.#state = "reading";
    this.#beginReading();
    this.#current = undefined;
    const value = (this.#pollLoop.passAtOnce() && this.#take()) || (await this.#pollLoop.wait({ collect: this.#take }));
    return value ? { value, done: false } : DONE;
  }

  /** Called on `break`, `return` or a throw in the loop's body, whose record is then not finished. */
  async return(): Promise<IteratorReturnResult<undefined>> {
    if (this.#current) this.#reader.takeBack(this.#current);
    this.#current = undefined;
    this.#state = "ended";
    this.#pollLoop.notify();
    return DONE;
  }

  readonly #take = (): AnyShareRecord | null | undefined => {
    if (this.#state === "ended") return null;
    this.#current = this.#reader.takeOne();
    return this.#current;
  };
}
