import { keepStack } from "../../common/caller-stack.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import { backoffMs } from "../../common/time/backoff.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { detailOf, handlerError, kindOf } from "../delivery/failure-messages.ts";
import { HandlerScope } from "../delivery/handler-scope.ts";
import type { Work } from "../delivery/poll-loop.ts";
import { RunLifetime } from "../delivery/run-lifetime.ts";
import type { AnyShareRecord, Delivery } from "./acquired-records.ts";
import { ACCEPT, type Acquisition, REJECT, RELEASE } from "./acquisition.ts";
import { isPrompt } from "./demand.ts";
import type { ReadingParts } from "./share-reader.ts";
import type { ShareErrorDecision, ShareHandlerContext, ShareRunOptions } from "./types.ts";

const DEFAULT_CONCURRENCY = 64;
const DECISIONS: unknown[] = ["release", "reject", "throw"];

export type ShareHandler = (record: AnyShareRecord, context: ShareHandlerContext) => unknown;

interface Call {
  readonly delivery: Delivery;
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
    this.#lifetime = new RunLifetime(parts, {
      start: () => this.#startCalls(),
      stop: () => {
        for (const { scope } of [...this.#calls]) scope.stop();
      },
      isIdle: () => this.#calls.length === 0,
      isBusy: () => false,
      slowest: () => this.#slowest(),
      giveUp: () => {
        for (const { delivery } of this.#calls) delivery.lock.acquisition.acknowledge(delivery.lock, RELEASE);
      },
      end: () => {
        for (const { scope } of [...this.#calls]) scope.abandon();
      },
    });
  }

  run(): Promise<void> {
    this.#parts.demand.follow({
      slots: this.#concurrency,
      mode: "record_limit",
      freeSlots: (now) => {
        const free = this.#concurrency - this.#calls.length;
        return this.#lifetime.isStopping || (free === 0 && !isPrompt(now - this.#startedAt)) ? undefined : free;
      },
    });
    return this.#lifetime.run(this.#options.signal);
  }

  /** Tells the handlers of one acquisition, or all, that their records are not ours. Each keeps its slot. */
  onLost(acquisition?: Acquisition): void {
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
      if (!entry) return;
      const now = cluster.context.clock.now();
      if (pollLoop.isLoopTurnDue(now)) return void this.#startAfterLoopTurn();
      const delivery = entry.take(now);
      const scope = new HandlerScope(delivery.lock.acquisition.partition.name);
      const call = { delivery, scope, workingSince: now, index: this.#calls.length };
      this.#calls.push(call);
      this.#startedAt = now;
      meter.add(1);
      this.#start(call);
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

  #start(call: Call): void {
    const { record, failure } = call.delivery;
    if (failure) return void this.#onFailure(call, failure);
    try {
      const result = this.#handler(record, call.scope.context);
      if (isThenable(result)) {
        return void Promise.resolve(result).then(
          () => this.#endAndGoOn(call, ACCEPT),
          (error) => this.#onFailure(call, error),
        );
      }
    } catch (error) {
      return void this.#onFailure(call, error);
    }
    this.#end(call, ACCEPT);
  }

  async #onFailure(call: Call, error: unknown): Promise<void> {
    const { delivery, scope } = call;
    let type = RELEASE;
    try {
      // Also for a failure that came at once, so that its slot is freed outside the loop that starts the calls.
      const decision = await (scope.excuses(error, this.#options.signal) ? "excused" : this.#decide(delivery, error));
      if (decision === "throw") throw delivery.failure ?? handlerError(error, placeOf(delivery), false);
      if (decision === "reject") type = REJECT;
      if (decision !== "excused") this.#warn(delivery, error, decision);
      if (decision === "release") await this.#backOff(call);
    } catch (fatal) {
      if (!scope.isAbandoned) this.#lifetime.fail(fatal);
    }
    this.#endAndGoOn(call, type);
  }

  async #decide(delivery: Delivery, error: unknown): Promise<ShareErrorDecision> {
    let decision: unknown;
    try {
      decision = (await this.#options.onError?.(error, delivery.record)) ?? "release";
    } catch (thrown) {
      throw keepStack(thrown);
    }
    if (DECISIONS.includes(decision)) return decision as ShareErrorDecision;
    const message = `onError must give "release", "reject", "throw" or nothing. It was asked about: ${messageOf(error)}`;
    throw new KafkaError("INVALID_ARGUMENT", message, { ...placeOf(delivery), cause: error });
  }

  /** A released record comes back at once, so a short outage would use up all of its deliveries, and the next record's. */
  async #backOff({ delivery, scope }: Call): Promise<void> {
    const { cluster } = this.#parts;
    const { settings, random } = cluster.context;
    const [firstMs, maxMs] = [settings["retry.backoff.ms"], settings["retry.backoff.max.ms"]];
    const waitMs = backoffMs(delivery.lock.deliveryCount, firstMs, Math.max(firstMs, maxMs), random);
    await cluster.deadline(waitMs).wait(scope.stopped());
  }

  #warn(delivery: Delivery, error: unknown, decision: "release" | "reject"): void {
    const [who, thrown] = delivery.failure ? ["A deserializer", delivery.failure.cause] : ["The handler", error];
    const sequel =
      decision === "reject"
        ? "Rejecting it."
        : "Releasing it: it comes again, unless it has reached the group's share.delivery.count.limit.";
    const { deliveryCount, acquisition } = delivery.lock;
    const message = `${who} threw ${kindOf(thrown)} on ${describe(delivery)} (delivery ${deliveryCount}). ${sequel}${detailOf(thrown)}`;
    this.#parts.cluster.context.log.warnOngoing(`${decision} ${acquisition.partition.topic}`, message);
  }

  #endAndGoOn(call: Call, type: number): void {
    this.#end(call, type);
    this.#startCalls();
  }

  #end(call: Call, type: number): void {
    const { cluster, demand, pollLoop } = this.#parts;
    const { lock } = call.delivery;
    const last = this.#calls.pop() as Call;
    last.index = call.index;
    if (last !== call) this.#calls[last.index] = last;
    // A handler may return early when it is told that its work will not count.
    const isCutShort = call.scope.isAbandoned && !lock.acquisition.loss;
    if (!isCutShort) lock.acquisition.acknowledge(lock, type);
    demand.observe(call.workingSince, 1);
    cluster.scheduler.wakeNextTurn();
    if (this.#lifetime.isStopping) pollLoop.notify();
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
