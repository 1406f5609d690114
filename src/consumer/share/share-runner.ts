import { seconds } from "../../cluster/status/status.ts";
import { keepStack } from "../../common/caller-stack.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import { printable } from "../../common/text.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { detailOf, handlerError, kindOf } from "../delivery/failure-messages.ts";
import { HandlerScope } from "../delivery/handler-scope.ts";
import type { Work } from "../delivery/poll-loop.ts";
import { RunLifetime } from "../delivery/run-lifetime.ts";
import type { AnyShareRecord, Delivery } from "./acquired-records.ts";
import { ACCEPT, type Acquisition, REJECT, RELEASE } from "./acquisition.ts";
import { isPrompt, TWO_FETCHES } from "./demand.ts";
import { type Attempt, FailedRecords } from "./failed-records.ts";
import type { ReadingParts } from "./share-reader.ts";
import type { ShareErrorDecision, ShareHandlerContext, ShareRunOptions } from "./types.ts";

const DEFAULT_CONCURRENCY = 64;
const DECISIONS: unknown[] = ["release", "reject", "throw"];

/** "failed": it is for `FailedRecords` to release the record. */
type Outcome = typeof ACCEPT | typeof RELEASE | typeof REJECT | "failed";

export type ShareHandler = (record: AnyShareRecord, context: ShareHandlerContext) => unknown;

interface Call extends Attempt {
  delivery: Delivery;
  readonly scope: HandlerScope;
  readonly workingSince: number;
  /** Where `#calls` has it. */
  index: number;
}

/** One call of `run`. It starts a record whenever a handler is free, and acknowledges it by the handler's outcome. */
export class ShareRunner {
  readonly #parts: ReadingParts;
  readonly #handler: ShareHandler;
  readonly #options: ShareRunOptions<unknown, unknown>;
  readonly #concurrency: number;
  readonly #lifetime: RunLifetime;
  readonly #failed: FailedRecords;
  /** Without its message, which may quote a record. */
  #lastFailure = "";
  /** In no order. Not a Set: the tables that one discards would keep finished records alive until a full collection. */
  readonly #calls: Call[] = [];
  /** When the last call began. */
  #startedAt = -Infinity;
  #isAwaitingLoopTurn = false;

  constructor(parts: ReadingParts, handler: ShareHandler, options: ShareRunOptions<unknown, unknown>) {
    this.#parts = parts;
    this.#handler = handler;
    this.#options = options;
    this.#concurrency = options.concurrency ?? DEFAULT_CONCURRENCY;
    this.#failed = new FailedRecords(parts.cluster, () => {
      this.#startCalls();
      parts.cluster.scheduler.wake();
    });
    this.#lifetime = new RunLifetime(parts, {
      start: () => this.#startCalls(),
      stop: () => {
        this.#failed.releaseAll();
        for (const { scope } of [...this.#calls]) scope.stop();
      },
      isIdle: () => this.#calls.length === 0,
      isBusy: () => false,
      slowest: () => this.#slowest(),
      giveUp: () => {
        for (const { delivery } of this.#calls) delivery.lock.acquisition.acknowledge(delivery.lock, RELEASE);
      },
      end: () => {
        this.#failed.releaseAll();
        for (const { scope } of [...this.#calls]) scope.abandon();
      },
    });
  }

  run(): Promise<void> {
    this.#parts.demand.follow({
      fetchesAhead: TWO_FETCHES,
      mode: "record_limit",
      freeSlots: (now) => {
        const free = this.#concurrency - this.#calls.length - this.#failed.withheldSlots;
        if (this.#lifetime.isStopping || free < 0) return undefined;
        return free === 0 && !isPrompt(now - this.#startedAt) ? undefined : free;
      },
    });
    return this.#lifetime.run(this.#options.signal);
  }

  /** Why no work gets done, once the handler has been failing for `limitMs`. */
  failingFor(limitMs: number, now: number): string | undefined {
    const durationMs = now - (this.#failed.failingSince ?? now);
    if (durationMs < limitMs) return undefined;
    return `All records or most have failed for ${seconds(durationMs)}, so they stay locked and are tried again. ${this.#lastFailure}`;
  }

  /** Tells the handlers of one acquisition, or all, that their records are not ours. Each keeps its slot. */
  onLost(acquisition?: Acquisition): void {
    this.#failed.forget(acquisition);
    // Not inside the transition, since listeners on the handler's signals are the caller's code.
    for (const { delivery, scope } of this.#calls)
      if (!acquisition || delivery.lock.acquisition === acquisition) inMicrotask(() => scope.abandon());
  }

  #slowest(): Work | undefined {
    if (this.#calls.length === 0) return undefined;
    const call = this.#calls.reduce((oldest, each) => (each.workingSince < oldest.workingSince ? each : oldest));
    return { workingSince: call.workingSince, describe: () => describe(call.delivery) };
  }

  #startCalls(): void {
    const { pollLoop, cluster, buffer, meter } = this.#parts;
    while (!this.#lifetime.isStopping && this.#calls.length < this.#concurrency && !pollLoop.needsAttention) {
      const entry = buffer.next();
      const now = cluster.context.clock.now();
      if (entry && pollLoop.isLoopTurnDue(now)) return void this.#startAfterLoopTurn();
      // First, since with a backlog the buffer may never be empty.
      const retryOf = this.#failed.takeRetry();
      const delivery = retryOf?.delivery ?? entry?.take(now);
      if (!delivery) return;
      const scope = new HandlerScope(delivery.lock.acquisition.partition.name);
      const step = this.#failed.nextStep();
      const call = { delivery, step, retryOf, scope, workingSince: now, index: this.#calls.length };
      this.#calls.push(call);
      this.#startedAt = now;
      if (!retryOf) meter.add(1);
      if (retryOf && delivery.failure) void this.#deserializeAndStart(call);
      else this.#start(call);
    }
  }

  #startAfterLoopTurn(): void {
    if (this.#isAwaitingLoopTurn) return;
    this.#isAwaitingLoopTurn = true;
    void this.#parts.pollLoop.takeLoopTurn().then(() => {
      this.#isAwaitingLoopTurn = false;
      this.#startCalls();
    });
  }

  async #deserializeAndStart(call: Call): Promise<void> {
    call.delivery = await this.#parts.buffer.deserializeAgain(call.delivery);
    if (call.scope.isAbandoned) this.#end(call, RELEASE);
    else this.#start(call);
    this.#startCalls();
  }

  #start(call: Call): void {
    const { record, failure } = call.delivery;
    if (failure) return void this.#onFailure(call, failure);
    let result: unknown;
    try {
      result = this.#handler(record, call.scope.context);
      if (isThenable(result)) {
        return void Promise.resolve(result).then(
          (value) => this.#endAndGoOn(call, this.#accepting(value)),
          (error) => this.#onFailure(call, error),
        );
      }
    } catch (error) {
      return void this.#onFailure(call, error);
    }
    this.#end(call, this.#accepting(result));
  }

  #accepting(result: unknown): Outcome {
    if (result === "release" || result === "reject") {
      const message = `The handler returned "${result}", and its record was accepted. To ${result} a record, throw, and give "${result}" in onError.`;
      this.#parts.cluster.context.log.warnOngoing("handler's result", message);
    }
    return ACCEPT;
  }

  async #onFailure(call: Call, error: unknown): Promise<void> {
    const { delivery, scope } = call;
    let outcome: Outcome = RELEASE;
    try {
      // Also for a failure that came at once, so that its slot is freed outside the loop that starts the calls.
      const decision = await (scope.excuses(error, this.#options.signal) ? "excused" : this.#decide(delivery, error));
      if (decision === "throw") throw delivery.failure ?? handlerError(error, placeOf(delivery), false);
      if (decision === "reject") outcome = REJECT;
      if (decision !== "excused") this.#warn(delivery, error, decision);
      if (decision === "release") outcome = "failed";
    } catch (fatal) {
      if (!scope.isAbandoned) this.#lifetime.fail(fatal);
    }
    this.#endAndGoOn(call, outcome);
  }

  async #decide(delivery: Delivery, error: unknown): Promise<ShareErrorDecision> {
    let decision: unknown;
    try {
      decision = (await this.#options.onError?.(error, delivery.record)) ?? "release";
    } catch (thrown) {
      throw keepStack(thrown);
    }
    if (DECISIONS.includes(decision)) return decision as ShareErrorDecision;
    const given = typeof decision === "string" ? `"${printable(decision)}"` : `a value of type ${typeof decision}`;
    const message = `onError must give "release", "reject", "throw" or nothing, but gave ${given}. The handler's error: ${messageOf(error)}`;
    throw new KafkaError("INVALID_ARGUMENT", message, { ...placeOf(delivery), cause: error });
  }

  #warn(delivery: Delivery, error: unknown, decision: "release" | "reject"): void {
    const [who, thrown] = delivery.failure ? ["A deserializer", delivery.failure.cause] : ["The handler", error];
    const sequel =
      decision === "reject"
        ? "Rejecting it."
        : "It comes again. If it keeps failing while others succeed, it is dropped at the group's share.delivery.count.limit.";
    const { deliveryCount, acquisition } = delivery.lock;
    this.#lastFailure = `${who} threw ${kindOf(thrown)} on ${describe(delivery)} (delivery ${deliveryCount}).`;
    const message = `${this.#lastFailure} ${sequel}${detailOf(thrown)}`;
    this.#parts.cluster.context.log.warnOngoing(`${decision} ${acquisition.partition.topic}`, message);
  }

  #endAndGoOn(call: Call, outcome: Outcome): void {
    this.#end(call, outcome);
    this.#startCalls();
  }

  #end(call: Call, outcome: Outcome): void {
    const { cluster, demand, pollLoop } = this.#parts;
    const last = this.#calls.pop() as Call;
    last.index = call.index;
    if (last !== call) this.#calls[last.index] = last;
    this.#settle(call, outcome);
    demand.observe(call.workingSince, outcome === "failed" ? 0 : 1, this.#calls.length + 1);
    if (this.#failed.withheldSlots > 0) demand.distrust();
    cluster.scheduler.wakeNextTurn();
    if (this.#lifetime.isStopping) pollLoop.notify();
  }

  #settle(call: Call, outcome: Outcome): void {
    const { lock } = call.delivery;
    const { acquisition } = lock;
    // A handler may return early when it is told that its work will not count.
    if (call.scope.isAbandoned && !acquisition.loss) return;
    const isTelling = !this.#lifetime.isStopping && !acquisition.loss;
    if (isTelling && outcome === "failed") return void this.#failed.onFailure(call);
    if (isTelling && outcome === ACCEPT) this.#failed.onSuccess(call);
    acquisition.acknowledge(lock, outcome === "failed" ? RELEASE : outcome);
  }
}

/** From the lock, since the handler may have changed its record. */
function placeOf({ lock }: Delivery) {
  const { topic, partition } = lock.acquisition.partition;
  return { topic, partition, offset: lock.firstOffset };
}

function describe(delivery: Delivery): string {
  const place = placeOf(delivery);
  return `offset ${place.offset} of ${nameOf(place)}`;
}
