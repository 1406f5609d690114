import { invalidArgument } from "../../cluster/arguments.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { AnyRecord } from "../fetch/decoded-records.ts";
import type { HandlerScope } from "./handler-scope.ts";
import type { BatchContext } from "./run-options.ts";

/**
 * Its getters are its own, so that spreading keeps them. They are shared, since V8 stores getters with its long-lived
 * objects: new ones for each call would keep every batch alive until a full collection.
 */
class CallContext implements BatchContext {
  static readonly #getters = {
    signal: {
      enumerable: true,
      get(this: CallContext) {
        return this.#scope.context.signal;
      },
    },
    stopping: {
      enumerable: true,
      get(this: CallContext) {
        return this.#scope.context.stopping;
      },
    },
    finish: {
      enumerable: true,
      get(this: CallContext) {
        return this.#call.takeFinishFunction();
      },
    },
  };

  declare readonly signal: AbortSignal;
  declare readonly stopping: AbortSignal;
  declare readonly finish: BatchContext["finish"];
  readonly #call: BatchCall;
  readonly #scope: HandlerScope;

  constructor(call: BatchCall, scope: HandlerScope) {
    this.#call = call;
    this.#scope = scope;
    Object.defineProperties(this, CallContext.#getters);
  }
}

/** One call of a `runBatches` handler, and how far it says that it has come. */
export class BatchCall {
  readonly context: BatchContext;
  readonly #partition: TopicPartition;
  readonly #records: readonly AnyRecord[];
  readonly #scope: HandlerScope;
  readonly #onFinished: (restCount: number) => void;
  #finishedCount = 0;
  #hasFinishFunction = false;
  #isOver = false;

  constructor(
    partition: TopicPartition,
    records: readonly AnyRecord[],
    scope: HandlerScope,
    onFinished: (restCount: number) => void,
  ) {
    this.#partition = partition;
    this.#records = records;
    this.#scope = scope;
    this.#onFinished = onFinished;
    this.context = new CallContext(this, scope);
  }

  /** The handler has asked for `finish`. */
  takeFinishFunction(): BatchContext["finish"] {
    this.#hasFinishFunction = true;
    return this.#finish;
  }

  /** The handler has returned. Gives how many records at the end must come again. */
  onReturn(): number {
    this.#isOver = true;
    // A loop that checks `stopping` before each record can return before its first `finish`, with nothing done.
    const isPartial = this.#finishedCount > 0 || (this.#hasFinishFunction && this.#scope.wasToldToStop);
    return isPartial ? this.#records.length - this.#finishedCount : 0;
  }

  /** The handler has thrown. Gives the records that it had not finished. */
  onThrow(): AnyRecord[] {
    this.#isOver = true;
    return this.#records.slice(this.#finishedCount);
  }

  readonly #finish: BatchContext["finish"] = (record) => {
    const at = this.#indexOf(record);
    if (at < 0) throw invalidArgument("finish takes one record of the batch that the handler was given.");
    if (this.#isOver || at < this.#finishedCount) return;
    this.#finishedCount = at + 1;
    this.#onFinished(this.#records.length - this.#finishedCount);
  };

  /** A copy of a record will do. */
  #indexOf(record: Parameters<BatchContext["finish"]>[0]): number {
    const at = this.#records.indexOf(record as AnyRecord, this.#finishedCount);
    if (at >= 0) return at;
    const isOurs = record?.topic === this.#partition.topic && record.partition === this.#partition.partition;
    return this.#records.findIndex((each) => each === record || (isOurs && each.offset === record.offset));
  }
}
