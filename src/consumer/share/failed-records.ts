import { backoffMs } from "../../common/time/backoff.ts";
import { Alarm } from "../../common/time/clock.ts";
import type { Delivery } from "./acquired-records.ts";
import { type Acquisition, RELEASE } from "./acquisition.ts";
import type { ShareCluster } from "./context.ts";
import type { SharePartition } from "./share-partition.ts";

/** So many failures in a row take no handler's place. */
const TOLERATED_FAILURES = 8;
/** The weight of one outcome in the share of failures. */
const WEIGHT = 1 / 16;
/** Each probe waits this much longer than the last. */
const PROBE_STEP_MS = 100;
/** Of `share.delivery.count.limit`. A broker does not tell its members the limit, or that it has dropped a record. */
const DEFAULT_LIMIT = 5;
const YIELD_MS = 1000;
const FIRST_RETRY_MS = 1000;
const MAX_PAUSE_MS = 10_000;
/** A broker delivers only so far past an unfinished record: at least 100 offsets, and by default 2,000. */
const [FAR_BEHIND, BLOCKING] = [50, 1000];
const BLOCKING_HOLD_MS = 300_000;
/** In an outage, a second delivery is kept this long, and each later one so many times as long. */
const [OUTAGE_HOLD_MS, OUTAGE_HOLD_FACTOR] = [30_000, 20];

/** One call of the handler. */
export interface Attempt {
  readonly delivery: Delivery;
  /** From `nextStep`, when it began. */
  readonly step: number;
  readonly retryOf: Retry | undefined;
}

export interface Retry {
  readonly delivery: Delivery;
  readonly heldSince: number;
  readonly failures: number;
  /** The step after which a success speaks against this record. */
  readonly step: number;
  /** Such a success came before this retry. */
  readonly followsSuccess: boolean;
}

interface Held extends Retry {
  readonly failedAt: number;
  readonly backoffMs: number;
  /** By how many offsets a success in its partition was ahead when it failed. */
  readonly lag: number;
  /** An outage may explain its last failure. */
  isExcused: boolean;
}

/**
 * The records whose handler has failed under `run`, until they are released. A release uses up a delivery, and the
 * broker drops a record after its last. So a record goes back quickly only on its first delivery, or if others succeed.
 * Otherwise it stays locked and is tried again here, and takes the place of a new record.
 */
export class FailedRecords {
  readonly #cluster: ShareCluster;
  readonly #onChange: () => void;
  readonly #alarm: Alarm;
  readonly #held = new Set<Held>();
  readonly #highestSuccess = new WeakMap<SharePartition, bigint>();
  /** Those to try again at once, since the handler seems to work. */
  #due: Held[] = [];
  /** The one to try again to see whether it does. */
  #probe: Held | undefined;
  #steps = 0;
  /** When the latest of the successful calls began. */
  #successStep = 0;
  #isSuccessAwaited = false;
  /** Of recent outcomes. A redelivery's failure does not count, or one bad record would look like many. */
  #failureShare = 0;
  /** The failures that no success, prompt release or probe has made up for. */
  #debt = 0;
  #probes = 0;
  #probeAt = Infinity;
  /** After a release in an outage, nothing is acquired for a moment, so that another member can have the record. */
  #yieldUntil: number | undefined;
  #failingSince: number | undefined;

  /** `onChange` is called when there may be a retry to start, or room for a new record. */
  constructor(cluster: ShareCluster, onChange: () => void) {
    this.#cluster = cluster;
    this.#onChange = onChange;
    this.#alarm = new Alarm(cluster.context.clock, () => this.#review());
  }

  /** For how many free handlers no record is to be acquired. */
  get withheldSlots(): number {
    return this.#yieldUntil === undefined ? Math.max(0, this.#debt - TOLERATED_FAILURES) : Infinity;
  }

  /** Since when the handler has failed on all records or most, if some wait for that to end. */
  get failingSince(): number | undefined {
    return this.#failingSince;
  }

  nextStep(): number {
    return ++this.#steps;
  }

  onSuccess({ delivery: { lock }, step }: Attempt): void {
    const { partition } = lock.acquisition;
    if (lock.firstOffset > (this.#highestSuccess.get(partition) ?? -1n))
      this.#highestSuccess.set(partition, lock.firstOffset);
    this.#successStep = Math.max(this.#successStep, step);
    this.#failureShare *= 1 - WEIGHT;
    if (this.#isSuccessAwaited) this.#reviewSoon();
    if (this.#areMostFailing) {
      // Two, so that the pace doubles once all succeed.
      this.#repay(2);
    } else {
      this.#debt = this.#probes = 0;
      this.#failingSince = this.#yieldUntil = undefined;
    }
  }

  onFailure({ delivery, retryOf }: Attempt): void {
    const { clock, settings, random } = this.#cluster.context;
    const { acquisition, firstOffset, deliveryCount } = delivery.lock;
    const [firstMs, maxMs] = [settings["retry.backoff.ms"], settings["retry.backoff.max.ms"]];
    const now = clock.now();
    if (deliveryCount === 1) this.#failureShare += (1 - this.#failureShare) * WEIGHT;
    if (!retryOf) this.#debt++;
    // Slow retries, one after another, would leave no handler free for a new record.
    if (retryOf && !retryOf.followsSuccess) [this.#probe, this.#probeAt] = [undefined, now + this.#pauseMs];
    acquisition.keep(now);
    this.#held.add({
      delivery,
      heldSince: retryOf?.heldSince ?? now,
      failures: (retryOf?.failures ?? 0) + 1,
      step: retryOf && !retryOf.followsSuccess ? retryOf.step : this.nextStep(),
      followsSuccess: retryOf?.followsSuccess ?? false,
      failedAt: now,
      backoffMs: backoffMs(deliveryCount, firstMs, Math.max(firstMs, maxMs), random),
      lag: Number((this.#highestSuccess.get(acquisition.partition) ?? -1n) - firstOffset),
      isExcused: this.#areMostFailing,
    });
    this.#reviewSoon();
  }

  takeRetry(): Retry | undefined {
    for (let held = this.#due.pop(); held; held = this.#due.pop())
      if (this.#held.delete(held)) return this.#retry(held);
    const probe = this.#probe;
    this.#probe = undefined;
    return probe && this.#held.delete(probe) ? this.#retry(probe) : undefined;
  }

  /** The locks of one acquisition, or all, are no longer ours. */
  forget(acquisition?: Acquisition): void {
    for (const held of this.#held)
      if (!acquisition || held.delivery.lock.acquisition === acquisition) this.#held.delete(held);
  }

  /** The run is ending. */
  releaseAll(): void {
    for (const held of this.#held) this.#release(held);
    this.#alarm.clear();
  }

  get #areMostFailing(): boolean {
    return this.#failureShare > 0.5;
  }

  /** A consumer that does nothing for `max.poll.interval.ms` loses its locks. */
  get #pauseMs(): number {
    const limitMs = this.#cluster.context.settings["max.poll.interval.ms"] / 4;
    return Math.min((this.#probes + 1) * PROBE_STEP_MS, MAX_PAUSE_MS, limitMs);
  }

  #retry(held: Held): Retry {
    return { ...held, followsSuccess: this.#successStep > held.step };
  }

  #repay(count: number): void {
    this.#debt = Math.max(0, this.#debt - count);
  }

  #release(held: Held): void {
    const { lock } = held.delivery;
    this.#held.delete(held);
    lock.acquisition.acknowledge(lock, RELEASE);
    if (lock.deliveryCount < DEFAULT_LIMIT) return;
    this.#cluster.context.log.warn(
      `Offset ${lock.firstOffset} of ${lock.acquisition.partition.name} has failed on delivery ${lock.deliveryCount}. ` +
        `The broker drops it, unless the group's share.delivery.count.limit (by default ${DEFAULT_LIMIT}) is higher.`,
    );
  }

  #reviewSoon(): void {
    this.#alarm.set(this.#cluster.context.clock.now());
  }

  /** Releases what is due, and chooses what to try again. */
  #review(): void {
    const { clock, settings } = this.#cluster.context;
    const now = clock.now();
    const isAnyUnexplained = [...this.#held].some((held) => !isPassed(held) && this.#successStep < held.step);
    const isProbeDue = now >= this.#probeAt;
    let next = Infinity;
    this.#due = [];
    this.#isSuccessAwaited = false;
    for (const held of this.#held) {
      const { acquisition, deliveryCount } = held.delivery.lock;
      acquisition.keep(now);
      held.isExcused ||= this.#areMostFailing || !isPassed(held) || (isAnyUnexplained && held.lag < FAR_BEHIND);
      // The limit is at least 2, so a first delivery is sure to come again.
      const isPrompt = deliveryCount === 1 || !held.isExcused;
      const releaseAt = isPrompt ? held.failedAt + promptHoldMs(held) : held.heldSince + outageHoldMs(held);
      const mayRetry = now >= held.failedAt + Math.min(FIRST_RETRY_MS * 2 ** (held.failures - 1), MAX_PAUSE_MS);
      if (!isPrompt && this.#successStep > held.step && (mayRetry || !held.followsSuccess)) {
        this.#due.push(held);
      } else if (now >= releaseAt) {
        this.#release(held);
        if (isPrompt) this.#repay(1);
        // The release may have to wait for a fetch to end.
        else this.#yieldUntil = now + settings["fetch.max.wait.ms"] + YIELD_MS;
      } else {
        next = Math.min(next, releaseAt);
        this.#isSuccessAwaited ||= !isPrompt && this.#successStep < held.step;
        if (!isPrompt && isProbeDue && mayRetry) this.#probe ??= held;
      }
    }
    this.#alarm.set(Math.min(next, this.#pace(now)));
    this.#onChange();
  }

  /** Each probe makes room for one more record. Gives the time at which to look again. */
  #pace(now: number): number {
    if (now >= (this.#yieldUntil ?? Infinity)) this.#yieldUntil = undefined;
    if (now >= this.#probeAt) {
      this.#repay(1);
      this.#probes++;
      this.#probeAt = Infinity;
    }
    const isFailing = this.withheldSlots > 0 || [...this.#held].some(({ isExcused }) => isExcused);
    this.#failingSince = isFailing ? (this.#failingSince ?? now) : undefined;
    if (isFailing || this.#held.size > 0) this.#probeAt = Math.min(this.#probeAt, now + this.#pauseMs);
    else [this.#probes, this.#probeAt] = [0, Infinity];
    return Math.min(this.#probeAt, this.#yieldUntil ?? Infinity);
  }
}

/** Whether it has failed where a later record has succeeded. */
function isPassed({ lag, followsSuccess }: Held): boolean {
  return lag > 0 || followsSuccess;
}

/** A few successes may be the last before an outage. The next failures will tell, so those get time to come. */
function promptHoldMs({ delivery, lag, backoffMs }: Held): number {
  const { deliveryCount } = delivery.lock;
  if (deliveryCount === 1 || lag >= FAR_BEHIND) return backoffMs;
  return Math.max(backoffMs, Math.min(FIRST_RETRY_MS * 2 ** (deliveryCount - 1), OUTAGE_HOLD_MS));
}

/** Not for ever, since the fault may be this member's alone, or the record may be why no others come. */
function outageHoldMs({ delivery, lag }: Held): number {
  const holdMs = OUTAGE_HOLD_MS * OUTAGE_HOLD_FACTOR ** (delivery.lock.deliveryCount - 2);
  return lag >= BLOCKING ? Math.min(holdMs, BLOCKING_HOLD_MS) : holdMs;
}
