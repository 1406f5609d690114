import type { PollEvent } from "../../cluster/interceptor.ts";
import type { InterceptorChain } from "../../cluster/interceptor-chain.ts";
import type { Clock } from "../../common/time/clock.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";

type AnyRecord = ConsumerRecord<unknown, unknown>;

/** Puts the interceptors around each style of reading. Where none has the hook, a method returns what it was given. */
export class InterceptedReads {
  readonly #clock: Clock;
  readonly #onPoll: ((event: PollEvent) => void) | undefined;
  readonly #onProcess: ((input: unknown, work: () => unknown) => Promise<unknown>) | undefined;

  constructor(chain: InterceptorChain, clock: Clock) {
    this.#clock = clock;
    this.#onPoll = chain.listener("onPoll");
    this.#onProcess = chain.wrapper("onProcess");
  }

  handler<Unit, Context>(handler: (unit: Unit, context: Context) => unknown): typeof handler {
    const around = this.#onProcess;
    if (!around) return handler;
    // The interceptors get a copy of a batch, so that they cannot take a record away from the handler.
    return (unit, context) => around(Array.isArray(unit) ? [...unit] : unit, () => handler(unit, context));
  }

  poll<T extends Iterable<AnyRecord> | null | undefined>(read: Promise<T>): Promise<T> {
    return this.#onPoll ? this.#report(read, (records) => [...(records ?? [])]) : read;
  }

  iterator<T extends AnyRecord>(inner: AsyncIterableIterator<T>): AsyncIterableIterator<T> {
    if (!this.#onPoll) return inner;
    const outer: AsyncIterableIterator<T> = {
      [Symbol.asyncIterator]: () => outer,
      next: () => this.#report(inner.next(), ({ done, value }) => (done ? [] : [value])),
      return: inner.return?.bind(inner),
      throw: inner.throw?.bind(inner),
    };
    return outer;
  }

  async #report<T>(read: Promise<T>, recordsOf: (result: T) => AnyRecord[]): Promise<T> {
    const startedAt = this.#clock.now();
    try {
      const result = await read;
      const records = recordsOf(result);
      if (records.length > 0) this.#onPoll?.({ records, durationMs: this.#clock.now() - startedAt, error: undefined });
      return result;
    } catch (error) {
      this.#onPoll?.({ records: [], durationMs: this.#clock.now() - startedAt, error });
      throw error;
    }
  }
}
