import { hasCode, KafkaError } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";
import {
  type AcquiredRange,
  Acquisition,
  type AcquisitionOwner,
  byFirstOffset,
  type Lock,
  type OffsetRange,
  RENEW,
} from "./acquisition.ts";
import type { ShareCluster } from "./context.ts";
import type { SharePartition } from "./share-partition.ts";

/** Locks are renewed after this part of their time. */
const RENEW_AFTER = 0.5;
/** After this part, they may have run out when a request arrives. */
const DOUBTFUL_AFTER = 0.9;

/** After these, the broker has forgotten all locks of the partition. */
export const LOCKS_ARE_GONE = [
  "NOT_LEADER_OR_FOLLOWER",
  "FENCED_LEADER_EPOCH",
  "FENCED_STATE_EPOCH",
  "UNKNOWN_TOPIC_OR_PARTITION",
  "UNKNOWN_TOPIC_ID",
];

/** Some acknowledgements of one acquisition, or its renewal, on their way to the broker. */
export interface Pending {
  readonly acquisition: Acquisition;
  /** Empty for a renewal. */
  readonly locks: Lock[];
  readonly isRenewal: boolean;
  readonly queuedAt: number;
  readonly result: RequestFuture<KafkaError | null>;
}

/** When locks began, as far as a client can know. */
export interface LockTerm {
  readonly earliestStart: number;
  readonly latestStart: number;
  readonly durationMs: number;
}

export interface LockListener {
  onSettled(pending: Pending, error: KafkaError | null): void;
  /** Records that were waiting or delivered are no longer ours. */
  onDropped(acquisition: Acquisition): void;
}

interface Held {
  term: LockTerm;
  renewal: "later" | "pending" | "never";
}

/** The locks that one broker holds for this member, with their times, and the acknowledgements that it is owed. */
export class SessionLocks {
  readonly #cluster: ShareCluster;
  readonly #listener: LockListener;
  readonly #held = new Map<Acquisition, Held>();
  #queued: Pending[] = [];
  #inFlight: Pending[] = [];
  /** The queued entry that an acquisition's next acknowledgement joins. */
  readonly #filling = new Map<Acquisition, Pending>();
  #checkAt = Infinity;

  readonly #owner: AcquisitionOwner = {
    onAcknowledged: (lock) => {
      const { acquisition } = lock;
      (this.#filling.get(acquisition) ?? this.#queue(acquisition, false)).locks.push(lock);
    },
    onRenew: (acquisition) => this.#renew(acquisition),
  };

  constructor(cluster: ShareCluster, listener: LockListener) {
    this.#cluster = cluster;
    this.#listener = listener;
  }

  get holdsAny(): boolean {
    return this.#held.size > 0;
  }

  get queued(): readonly Pending[] {
    return this.#queued;
  }

  get unanswered(): Pending[] {
    return [...this.#inFlight, ...this.#queued];
  }

  acquire(partition: SharePartition, ranges: readonly AcquiredRange[], term: LockTerm): Acquisition {
    const acquisition = new Acquisition(partition, ranges, this.#owner, term.latestStart);
    for (const older of this.#held.keys())
      if (older.conflictsWith(acquisition)) this.#lose(older, lockError(older, "the broker has delivered them again"));
    this.#hold(acquisition, term);
    return acquisition;
  }

  /** Of one partition, or of all. */
  lose(error: KafkaError, partition?: SharePartition): void {
    for (const acquisition of this.#held.keys())
      if (!partition || acquisition.partition.key === partition.key) this.#lose(acquisition, error);
  }

  giveBack(which: "waiting" | "all", isForced: (partition: SharePartition) => boolean = () => false): void {
    for (const acquisition of this.#held.keys()) {
      acquisition.giveBack(which, isForced(acquisition.partition));
      this.#listener.onDropped(acquisition);
    }
  }

  /** Queues the renewals that are due, and fails what can no longer be acknowledged. */
  advance(now: number, canRenew: boolean): number {
    if (now >= this.#checkAt) {
      this.#checkAt = Infinity;
      for (const [acquisition, held] of this.#held) this.#check(acquisition, held, now, canRenew);
    }
    for (const pending of this.#extract(({ acquisition }) => acquisition.loss !== undefined))
      this.#settle(pending, pending.acquisition.loss as KafkaError);
    return this.#checkAt;
  }

  /**
   * What the next request carries. A broker refuses all of a partition's acknowledgements if one is wrong. So renewals
   * go by themselves, and so do those of an acquisition whose locks may have run out.
   */
  take(now: number): readonly Pending[] {
    const isRenewal = this.#queued.some((pending) => pending.isRenewal);
    const firsts = new Map<string, Acquisition>();
    this.#inFlight = this.#extract((pending) => {
      const { acquisition } = pending;
      if (pending.isRenewal !== isRenewal) return false;
      const first = firsts.get(acquisition.partition.key) ?? acquisition;
      firsts.set(acquisition.partition.key, first);
      return first === acquisition || !(this.#isDoubtful(first, now) || this.#isDoubtful(acquisition, now));
    });
    return this.#inFlight;
  }

  /** The broker has answered what `take` gave. Returns an error if some of it is to be sent again. */
  answer(errorOf: (partition: SharePartition) => KafkaError | null, term: LockTerm): KafkaError | undefined {
    const again: Pending[] = [];
    let retried: KafkaError | undefined;
    for (const pending of this.#inFlight.splice(0)) {
      const { acquisition } = pending;
      const error = errorOf(acquisition.partition);
      if (hasCode(error, ...LOCKS_ARE_GONE)) this.lose(error, acquisition.partition);
      if (error?.retriable && !acquisition.loss) {
        again.push(pending);
        retried = error;
        continue;
      }
      if (pending.isRenewal) this.#onRenewed(acquisition, error, term);
      this.#settle(pending, error);
    }
    this.#queued.unshift(...again);
    return retried;
  }

  #hold(acquisition: Acquisition, term: LockTerm): void {
    this.#held.set(acquisition, { term, renewal: "later" });
    this.#checkAt = Math.min(this.#checkAt, timeAfter(term, RENEW_AFTER));
  }

  #check(acquisition: Acquisition, held: Held, now: number, canRenew: boolean): void {
    const { settings, log } = this.#cluster.context;
    const { term } = held;
    const expiresAt = term.latestStart + term.durationMs;
    const isBeingRenewed = this.#inFlight.some((pending) => pending.isRenewal && pending.acquisition === acquisition);
    if (now >= expiresAt && !isBeingRenewed) {
      this.#lose(acquisition, lockError(acquisition, `their locks ran out after ${term.durationMs} ms`));
      return;
    }
    if (held.renewal === "later" && now >= timeAfter(term, RENEW_AFTER)) {
      // Other members may be idle.
      acquisition.giveBack("waiting");
      this.#listener.onDropped(acquisition);
      const limitMs = settings["max.poll.interval.ms"];
      const isOpen = acquisition.openRanges().length > 0;
      if (isOpen && canRenew && now < acquisition.usedAt + limitMs) this.#renew(acquisition);
      else held.renewal = "never";
      if (isOpen && held.renewal === "never") {
        const why = canRenew ? `max.poll.interval.ms (${limitMs} ms) has passed` : "that needs Kafka 4.2";
        log.warnOngoing("renewal", `The locks on records of ${nameOf(acquisition.partition)} are not renewed: ${why}.`);
      }
    }
    const next = held.renewal === "later" ? timeAfter(term, RENEW_AFTER) : expiresAt;
    this.#checkAt = Math.min(this.#checkAt, next > now ? next : now + term.durationMs / 10);
  }

  #renew(acquisition: Acquisition): void {
    const held = this.#held.get(acquisition);
    if (held?.renewal === "pending") return;
    if (held) held.renewal = "pending";
    this.#queue(acquisition, true);
  }

  #onRenewed(acquisition: Acquisition, error: KafkaError | null, term: LockTerm): void {
    const held = this.#held.get(acquisition);
    if (held && error) held.renewal = "never";
    else if (held) this.#hold(acquisition, term);
  }

  #queue(acquisition: Acquisition, isRenewal: boolean): Pending {
    const { context, scheduler } = this.#cluster;
    const result = new RequestFuture<KafkaError | null>();
    const pending = { acquisition, locks: [], isRenewal, queuedAt: context.clock.now(), result };
    this.#queued.push(pending);
    if (!isRenewal) this.#filling.set(acquisition, pending);
    scheduler.wakeNextTurn();
    return pending;
  }

  #extract(isWanted: (pending: Pending) => boolean): Pending[] {
    const wanted: Pending[] = [];
    this.#queued = this.#queued.filter((pending) => {
      if (!isWanted(pending)) return true;
      wanted.push(pending);
      if (this.#filling.get(pending.acquisition) === pending) this.#filling.delete(pending.acquisition);
      return false;
    });
    return wanted;
  }

  #isDoubtful(acquisition: Acquisition, now: number): boolean {
    const held = this.#held.get(acquisition);
    return !held || now >= timeAfter(held.term, DOUBTFUL_AFTER);
  }

  #settle(pending: Pending, error: KafkaError | null): void {
    const { acquisition } = pending;
    acquisition.settle(pending.locks);
    if (acquisition.isSettled) this.#held.delete(acquisition);
    this.#listener.onSettled(pending, error);
    pending.result.complete(error);
  }

  #lose(acquisition: Acquisition, error: KafkaError): void {
    this.#held.delete(acquisition);
    acquisition.lose(error);
    this.#listener.onDropped(acquisition);
  }
}

/** One partition's part of a request: ascending, and with neighbours of one type joined. */
export function acknowledgementBatches(all: readonly Pending[]) {
  const ranges: (OffsetRange & { readonly type: number })[] = all.flatMap(({ acquisition, locks, isRenewal }) =>
    isRenewal ? acquisition.openRanges().map((range) => ({ ...range, type: RENEW })) : locks,
  );
  const batches: { firstOffset: bigint; lastOffset: bigint; acknowledgeTypes: [number] }[] = [];
  for (const { firstOffset, lastOffset, type } of ranges.sort(byFirstOffset)) {
    const last = batches.at(-1);
    if (last?.acknowledgeTypes[0] === type && last.lastOffset + 1n === firstOffset) last.lastOffset = lastOffset;
    else batches.push({ firstOffset, lastOffset, acknowledgeTypes: [type] });
  }
  return batches;
}

function timeAfter({ earliestStart, durationMs }: LockTerm, part: number): number {
  return earliestStart + durationMs * part;
}

function lockError({ partition: { topic, partition } }: Acquisition, why: string): KafkaError {
  const message = `Records of ${nameOf({ topic, partition })} are no longer this consumer's: ${why}.`;
  return new KafkaError("INVALID_RECORD_STATE", message, { topic, partition });
}
