import type { Holding } from "../checker.ts";
import type { Member } from "../member.ts";
import type { Served } from "../served.ts";
import { SESSION_MS } from "../timings.ts";
import { readLabel } from "./batches.ts";
import { TURN_MS } from "./bounds.ts";
import type { Trial } from "./trial.ts";

/** A member's totals. What a partition has waited for is the difference between two of these. */
interface Totals {
  now: number;
  /** The time with a handler free, the loop not blocked and no deserializer at work. */
  freeMs: number;
  /** The turns that were taken while no other handler was free. A short call is a part of a turn. */
  turns: number;
  /** The log's bytes that those turns handled. */
  bytes: number;
}

interface Wait {
  readonly since: Totals;
  /** Once it has had time to be fetched, the totals then. */
  fetched?: Totals;
}

/** Holds one member to the rules of serving, memory and lag. It sees what the application and the brokers see. */
export class Monitor {
  readonly #trial: Trial;
  readonly #member: Member;
  readonly #isPaused: (holding: Holding) => boolean;
  readonly #totals: Totals;
  /** The partitions that have records and could be handled. */
  readonly #waits = new Map<Holding, Wait>();
  /** `freeMs` when one of those was last served. */
  #progressAt = 0;
  readonly #servedAt = new Map<Holding, number>();
  #calls = 0;
  #running = 0;
  /** The pending calls of the deserializer, by partition; and how many of them do not hang. */
  readonly #windows = new Map<number, number>();
  #deserializing = 0;
  /** For each number of handlers and windows, when there last were that many. */
  readonly #busyAt = new Map<number, number>();
  #lagCheckedAt = 0;
  /** Since when the hanging record has held up its partition. */
  #hungSince = 0;
  #hung: Holding | undefined;
  /** For each partition, the run of small fetches that it is in. */
  readonly #smallFetches = new Map<Holding, { since: number; count: number }>();

  constructor(trial: Trial, member: Member, isPaused: (holding: Holding) => boolean) {
    this.#trial = trial;
    this.#member = member;
    this.#isPaused = isPaused;
    this.#totals = { now: member.process.now, freeMs: 0, turns: 0, bytes: 0 };
  }

  /** The handler is called. Gives what to call when it ends. */
  onCall(records, holdings: Holding[], isSynchronous: boolean) {
    const { concurrency = Infinity, partitions } = this.#trial.workload;
    const startedAt = this.#advance();
    this.#running++;
    const isLastFree = this.#running >= concurrency || isSynchronous;
    for (const [at, record] of records.entries()) this.#onRecord(record, holdings[at], isLastFree);
    // The cost of `metrics` grows with the partitions.
    if (++this.#calls % (4 + partitions) === 0) this.#checkMemory(this.#member.consumer.metrics().bufferedBytes);
    return () => {
      const ms = this.#advance() - startedAt;
      this.#running--;
      if (isLastFree) this.#totals.turns += Math.min(1, ms / TURN_MS);
    };
  }

  /** An asynchronous deserializer is called. Gives what to call when it answers. */
  onDeserializer(partition: number, hangs: boolean) {
    const count = (change: number) => {
      this.#advance();
      const pending = (this.#windows.get(partition) ?? 0) + change;
      if (pending > 0) this.#windows.set(partition, pending);
      else this.#windows.delete(partition);
      if (!hangs) this.#deserializing += change;
    };
    count(1);
    return () => count(-1);
  }

  /** Synchronous code is about to run for so long. */
  onBlock(ms: number) {
    const { name, world } = this.#member;
    this.#totals.now = this.#advance() + ms;
    const blockedMs = this.#totals.now - world.clock.now();
    const detail = () => `${name} ran handlers and deserializers for ${SESSION_MS} ms without a turn of the event loop`;
    this.#trial.require(blockedMs < SESSION_MS, "the event loop turns", detail);
  }

  /** What a fetch asks for shows how much the consumer holds, whatever it says of itself. */
  onFetch(served: Served[]) {
    if (!this.#trial.isSteady) return;
    let aheadBytes = 0;
    for (const { partition, fetchOffset, wholeBytes } of served) {
      const holding = this.#member.world.checker.holdingOf(this.#member, partition);
      if (holding?.phase !== "active" || holding.next === undefined) continue;
      aheadBytes += Math.max(0, partition.positionOf(fetchOffset) - partition.positionOf(holding.next));
      if (wholeBytes > 0) this.#checkFetchSize(holding, fetchOffset, wholeBytes);
    }
    this.#checkMemory(aheadBytes, "has fetched ahead");
  }

  /** Runs in the member's event loop, several times a second. */
  sample() {
    const member = this.#member;
    const { checker, group } = member.world;
    const now = this.#advance();
    const holdings = checker.heldBy(member).filter(({ phase }) => phase === "active");
    const { bufferedBytes, partitions } = member.consumer.metrics();
    for (const holding of holdings) if (member.isWaiting) member.finish(holding);
    this.#checkMemory(bufferedBytes);
    const isEvicted = holdings.some(({ since }) => group.standingOf(since) === "evicted");
    this.#trial.require(!isEvicted || !member.world.isCalm, "the event loop turns", () => `${member.name} was evicted`);

    this.#checkHang(holdings);
    if (!this.#trial.isSteady) return this.#waits.clear();
    this.#checkServing(holdings);
    if (now < this.#lagCheckedAt + 500 || now < this.#trial.steadySince + this.#trial.bounds.lagAgeMs) return;
    this.#lagCheckedAt = now;
    const lags = new Map(partitions.map(({ partition, lag }) => [partition, lag]));
    for (const holding of holdings) this.#checkLag(holding, lags.get(holding.partition.partition) ?? null);
    if (holdings.length === 0) return;
    const holding = holdings[Math.floor(now) % holdings.length];
    const { topic, partition } = holding.partition;
    const lag = member.consumer.currentLag({ topic, partition });
    this.#checkLag(holding, lag === null ? null : Number(lag));
  }

  /** Brings the totals up to the present, and gives the time. */
  #advance() {
    const { concurrency = Infinity } = this.#trial.workload;
    const { now } = this.#member.process;
    if (this.#running < concurrency && this.#deserializing === 0) this.#totals.freeMs += now - this.#totals.now;
    this.#totals.now = now;
    this.#busyAt.set(this.#handlers, now);
    return now;
  }

  get #handlers() {
    const { style } = this.#trial.workload;
    return this.#windows.size + (style === "poll" || style === "iterate" ? 1 : this.#running);
  }

  #onRecord(record, holding: Holding, isLastFree: boolean) {
    const trial = this.#trial;
    const { now, freeMs } = this.#totals;
    const offset = Number(record.offset);
    const batch = holding.partition.batchAt(offset);
    const what = () => `${this.#member.name} got ${holding.partition.name}@${offset}`;
    const { index } = record.value instanceof Uint8Array ? readLabel(record.value) : record.value;
    trial.require(index === offset - batch.baseOffset, "a record has its own value", what);
    trial.require(!this.#isPaused(holding), "a paused partition gives nothing", what);
    if (isLastFree) this.#totals.bytes += batch.size / batch.count;
    if (this.#waits.delete(holding)) this.#progressAt = freeMs;
    this.#servedAt.set(holding, now);
  }

  #checkMemory(bytes: number, verb = "reports") {
    const { bounds } = this.#trial;
    if (bytes <= bounds.budget) return;
    const since = this.#member.process.now - bounds.reclaimMs;
    let handlers = this.#handlers;
    for (const [count, at] of this.#busyAt) if (at >= since) handlers = Math.max(handlers, count);
    const limit = bounds.memory(handlers);
    const detail = () => `${this.#member.name} ${verb} ${bytes} bytes; with ${handlers} handlers the limit is ${limit}`;
    this.#trial.require(bytes <= limit, "memory stays within the budget", detail);
  }

  /** A partition that keeps running dry, with a backlog in the log, must not be fed a little at a time. */
  #checkFetchSize(holding: Holding, fetchOffset: number, bytes: number) {
    const { bounds, isReadCommitted } = this.#trial;
    const { partition } = holding;
    const now = this.#member.world.clock.now();
    const least = bounds.leastFetchBytes;
    const available = partition.positionOf(partition.visibleEnd(isReadCommitted)) - partition.positionOf(fetchOffset);
    const isDry = fetchOffset === holding.next && holding.inHand === 0;
    const isSmall = available > least && bytes + partition.batchAt(fetchOffset).size < least;
    if (!isDry || !isSmall) return void this.#smallFetches.delete(holding);
    const run = this.#smallFetches.get(holding) ?? { since: now, count: 0 };
    this.#smallFetches.set(holding, run);
    const detail = () =>
      `${partition.name} has a backlog and ran dry ${run.count} times in a row; it got ${bytes} bytes last`;
    this.#trial.require(++run.count < 30 || now < run.since + bounds.reclaimMs, "fetches are full", detail);
  }

  /** A fault may delay the member's leaving, and a paused partition holds nobody up. */
  #checkHang(holdings: Holding[]) {
    const trial = this.#trial;
    const { hang, members, faults } = trial.workload;
    const { name, warnings, world } = this.#member;
    const holding = hang && faults === 0 && holdings.find((each) => trial.isHung(each) && !this.#isPaused(each));
    // A member that has left may join again, and meet the same record, between two samples.
    if (holding !== this.#hung) [this.#hung, this.#hungSince] = [holding, this.#totals.now];
    if (!holding) return;
    const ms = Math.round(this.#totals.now - this.#hungSince);
    const detail = () => `the ${hang.in} of ${name} has held up ${holding.partition.name} for ${ms} ms`;
    if (hang.in === "deserializer" && ms > trial.bounds.hangWarningMs) {
      const hasWarned = warnings.some((warning) => /deserializ/i.test(warning));
      trial.require(hasWarned, "a hung deserializer is reported", detail);
    }
    if (members > 0 && ms > trial.bounds.hangLeaveMs) {
      const hasLeft = world.group.standingOf(holding.since) !== "member";
      trial.require(hasLeft, "a hang counts against max.poll.interval.ms", detail);
    }
  }

  #checkServing(holdings: Holding[]) {
    const trial = this.#trial;
    const { bounds } = trial;
    const totals = { ...this.#totals };
    const waiting = new Set(holdings.filter((holding) => this.#couldBeHandled(holding)));
    for (const holding of this.#waits.keys()) if (!waiting.has(holding)) this.#waits.delete(holding);
    if (this.#waits.size === 0) this.#progressAt = totals.freeMs;
    if (waiting.size === 0) return;

    const { name } = this.#member;
    const idleMs = Math.round(totals.freeMs - this.#progressAt);
    const idle = () =>
      `${name} had a free handler for ${idleMs} ms, and served none of ${waiting.size} partitions that have records`;
    trial.require(idleMs <= bounds.fetchMs, "a free handler gets records", idle);

    const allowed = bounds.serving(holdings.map(({ partition }) => partition.partition));
    for (const holding of waiting) {
      if (!this.#waits.has(holding)) this.#waits.set(holding, { since: totals });
      const wait = this.#waits.get(holding);
      const what = () =>
        `${holding.partition.name} has waited at ${name} for ${Math.round(totals.now - wait.since.now)} ms`;
      const freeMs = Math.round(totals.freeMs - wait.since.freeMs);
      trial.require(
        freeMs <= allowed.freeMs,
        "a free handler gets records",
        () => `${what()}, ${freeMs} with a handler free`,
      );

      if (totals.now >= wait.since.now + bounds.fetchMs) wait.fetched ??= totals;
      const { now, turns, bytes } = wait.fetched ?? totals;
      const passed = Math.floor(totals.turns - turns);
      if (
        passed > bounds.turns(0) &&
        totals.bytes - bytes > allowed.workBytes &&
        !trial.hasBroken("partitions take turns")
      ) {
        const others = holdings.filter((other) => this.#servedAt.get(other) >= now).length;
        const detail = () => `${what()}, while ${others} others had ${passed} turns`;
        trial.require(passed <= bounds.turns(others), "partitions take turns", detail);
      }
      this.#checkLatency(holding);
    }
  }

  #couldBeHandled(holding: Holding) {
    const { partition, inHand } = holding;
    if (inHand > 0 || this.#isPaused(holding) || this.#trial.isHung(holding)) return false;
    return positionOf(holding) < partition.visibleEnd(this.#trial.isReadCommitted);
  }

  /** What piled up before the group was steady takes less time again to work off. */
  #checkLatency(holding: Holding) {
    const { bounds, steadySince } = this.#trial;
    const { now } = this.#totals;
    if (now < 2 * (steadySince + bounds.latencyMs)) return;
    const ageMs = Math.round(now - holding.partition.batchAt(positionOf(holding)).appendedAt);
    const detail = () =>
      `${holding.partition.name} is ${ageMs} ms behind, and the limit is ${Math.round(bounds.latencyMs)}`;
    this.#trial.require(ageMs <= bounds.latencyMs, "lag settles", detail);
  }

  /** Records in the application's hands may count as lag or not. */
  #checkLag(holding: Holding, lag: number | null) {
    const { bounds, isReadCommitted } = this.#trial;
    const { partition } = holding;
    const least = partition.visibleEndAt(this.#totals.now - bounds.lagAgeMs, isReadCommitted) - positionOf(holding);
    const most =
      partition.visibleEnd(isReadCommitted) - ((holding.next ?? Math.max(0, holding.floor)) - holding.inHand);
    const detail = () =>
      `${this.#member.name} gives ${partition.name} a lag of ${lag}, and it is from ${Math.max(0, least)} to ${most}`;
    this.#trial.require(lag !== null && lag >= least && lag <= most, "reported lag is true", detail);
  }
}

/** The offset that the application is to get next. */
export function positionOf({ next, floor, partition }: Holding) {
  const offset = next ?? Math.max(0, floor, partition.committed);
  return partition.batchAt(offset)?.isMarker ? offset + 1 : offset;
}
