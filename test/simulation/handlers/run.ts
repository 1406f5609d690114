import type { Holding } from "../checker.ts";
import type { Member } from "../member.ts";
import { backoffOf, concurrencyOf, type Deserializer, laneOf, type Policy, type Verdict, verdictOf } from "./policy.ts";
import type { Written } from "./records.ts";
import type { Rules } from "./rules.ts";

/** The failures of one record in one holding. */
export interface Failing {
  readonly holding: Holding;
  /** The failed calls that it was in, and how many of those it had to itself. */
  calls: number;
  callsAlone: number;
  /** How many records the last of those calls had. */
  size: number;
  /** What must follow. It is not fixed for a batch, which may be narrowed down in any way. */
  verdict?: Verdict;
  /** When that call failed, and the run's `freeMs` then. */
  failedAt: number;
  freeMs: number;
}

/** One call of the handler. */
export interface Call {
  readonly holding: Holding;
  readonly records: Written[];
  readonly startedAt: number;
  /** How many of them it has finished. */
  finished: number;
}

/** The rules on one call of `run` or `runBatches`: order, concurrency and attempts. */
export class Run {
  readonly member: Member;
  readonly policy: Policy;
  readonly calls = new Set<Call>();
  /** Whether a failure has given it cause to reject. */
  mayReject = false;
  isStopping = false;
  isOver = false;
  readonly #rules: Rules;
  readonly #deserializer: Deserializer;
  readonly #failing = new Map<Written, Failing>();
  /** The lanes that are in a call, as "a-0 7". A call may outlast its holding, and still holds up its lane. */
  readonly #busyLanes = new Map<string, Written>();
  /** For each holding and lane, the offset of the last record that was finished. */
  readonly #lastFinished = new Map<Holding, Map<unknown, number>>();
  readonly #free: { ms: number; until: number };
  /** The records on which a call has failed. */
  readonly #culprits = new Set<Written>();
  /** The records that have used up their attempts, and in which holdings. A letter may outlast its holding. */
  readonly #due = new Map<Written, Set<Holding>>();

  constructor(rules: Rules, member: Member, policy: Policy, deserializer: Deserializer) {
    this.#rules = rules;
    this.member = member;
    this.policy = policy;
    this.#deserializer = deserializer;
    this.#free = { ms: 0, until: member.process.now };
  }

  /** Whether a malformed value fails before it gets to the handler. */
  get deserializes() {
    return this.#deserializer !== "bytes";
  }

  /** For how long, in all, it has had a handler free. */
  get freeMs() {
    this.#countFreeTime();
    return this.#free.ms;
  }

  failingOf(holding: Holding, record: Written) {
    const failing = this.#failing.get(record);
    return failing?.holding === holding ? failing : undefined;
  }

  /** The handler is called with these. Gives nothing if the member does not hold them. */
  onCall(given): Call | undefined {
    const { checker } = this.member.world;
    const [holding] = given.map((record) => checker.onReceived(this.member, record));
    if (!holding) return undefined;
    const call = {
      holding,
      records: given.map((record) => this.#rules.find(record)),
      startedAt: holding.deliveredAt,
      finished: 0,
    };
    const [first] = call.records;
    this.#countFreeTime();
    this.calls.add(call);
    const limit = concurrencyOf(this.policy);
    this.#require(
      this.calls.size <= limit,
      "concurrency is not exceeded",
      first,
      `as call ${this.calls.size} of ${limit}`,
    );
    this.#checkOrder(call);
    this.#checkRetry(call);
    if (first.offset > checker.processedOf(first.partition)) this.#rules.count("calls ahead of an unfinished record");
    return call;
  }

  /** The call has finished its first so many records. */
  onFinished(call: Call, count: number, isAbandoned: boolean) {
    for (; call.finished < count; call.finished++) this.#finish(call.holding, call.records[call.finished], isAbandoned);
  }

  /** The handler returns, or throws because of `culprit`. */
  onEnd(call: Call, culprit?: Written) {
    const { holding, records, finished } = call;
    const rest = records.slice(finished);
    this.#countFreeTime();
    this.calls.delete(call);
    this.#busyLanes.delete(this.#laneName(records[0]));
    holding.inHand -= records.length;
    if (call.startedAt === holding.deliveredAt)
      holding.deliveredAt = [...this.calls].findLast((other) => other.holding === holding)?.startedAt;
    if (finished > 0) for (const record of rest) this.#rules.leaveOut(record);
    if (finished > 0 && rest.length > 0) this.#rules.count("batches finished in part");
    if (!culprit) return;
    this.member.trace(`fails on ${culprit.name}`);
    this.#culprits.add(culprit);
    for (const record of rest) {
      const failing = this.failingOf(holding, record) ?? { holding, calls: 0, callsAlone: 0 };
      failing.calls++;
      if (records.length === 1) failing.callsAlone++;
      const last = { size: records.length, failedAt: this.member.process.now, freeMs: this.freeMs };
      this.#failing.set(record, Object.assign(failing, last));
    }
    const failing = this.#failing.get(culprit);
    const verdict = verdictOf(this.policy, culprit, failing.calls);
    if (this.policy.style === "run") failing.verdict = verdict;
    if (verdict === "dead-letter") {
      this.#due.set(culprit, (this.#due.get(culprit) ?? new Set()).add(holding));
      this.#rules.condemn(culprit);
    }
    if (verdict !== "throw") return;
    this.mayReject = true;
    // Someone mends the handler before the next run.
    culprit.failuresLeft = 0;
  }

  /** `onError` is asked about one record, and is going to give `decision`. */
  onAsked(record: Written, attempt: number, isRaw: boolean, decision: Verdict | undefined) {
    const holding = this.member.world.checker.holdingOf(this.member, record.partition);
    const calls = this.failingOf(holding, record)?.calls;
    const isRight = isRaw || !holding || attempt === calls;
    this.#require(isRight, "attempts are as configured", record, `in onError as attempt ${attempt}, not ${calls}`);
    const isRetried = isRaw && this.#deserializer === "json" && attempt > 1 && this.policy.onError !== "decides";
    this.#require(!isRetried, "attempts are as configured", record, "again, though our own deserializer failed on it");
    if (decision === "skip" && holding) this.#finish(holding, record, false);
  }

  /** Its dead letter is in the log. Gives the holding that wrote it, where that is certain. */
  onDeadLetter(record: Written, what: string): Holding | undefined {
    const { member } = this;
    const { checker, isCalm } = member.world;
    if (record.isMalformed && this.deserializes)
      return isCalm && !member.hasUnsubscribed ? checker.holdingOf(member, record.partition) : undefined;
    const [holding, another] = this.#due.get(record) ?? [];
    checker.require(this.#culprits.has(record), "only a failed record is a dead letter", what);
    checker.require(
      holding,
      "attempts are as configured",
      `${what} after ${this.#failing.get(record)?.calls} attempts`,
    );
    return another ? undefined : holding;
  }

  onAcknowledged(holding: Holding | undefined, record: Written) {
    if (holding) this.#finish(holding, record, this.isOver);
    else this.member.world.checker.markProcessed(record.partition, record.offset);
  }

  #finish(holding: Holding, record: Written, isAbandoned: boolean) {
    this.#rules.finish(holding, record, !isAbandoned);
    const lane = laneOf(this.policy, record);
    if (lane === undefined || isAbandoned) return;
    if (!this.#lastFinished.has(holding)) this.#lastFinished.set(holding, new Map());
    this.#lastFinished.get(holding).set(lane, record.offset);
  }

  #countFreeTime() {
    const { now } = this.member.process;
    if (this.calls.size < concurrencyOf(this.policy)) this.#free.ms += now - this.#free.until;
    this.#free.until = now;
  }

  #laneName(record: Written) {
    return `${record.partition.name} ${laneOf(this.policy, record)}`;
  }

  #checkOrder({ holding, records }: Call) {
    const [first] = records;
    const lane = laneOf(this.policy, first);
    const twin =
      lane === undefined && [...this.calls].filter((call) => call.holding === holding && call.records[0] === first)[1];
    this.#require(!twin, "records of one key never overlap", first, "in two calls at once");
    if (lane === undefined) return;

    const other = this.#busyLanes.get(this.#laneName(first));
    this.#require(!other, "records of one key never overlap", first, `while ${other?.name} is in a handler`);
    this.#busyLanes.set(this.#laneName(first), first);
    const rule = "records of one key finish in order";
    const last = this.#lastFinished.get(holding)?.get(lane);
    this.#require(!(last > first.offset), rule, first, `after finishing ${last}`);
    const passed = this.#rules.firstUnprocessed(first, lane === "all");
    this.#require(
      !(passed?.offset < first.offset),
      this.#rules.ruleForPassing(passed, rule),
      first,
      `before ${passed?.name} is finished`,
    );
    for (const [at, record] of records.entries()) {
      const between =
        at > 0 ? this.#rules.records.of(first.partition).slice(records[at - 1].offset + 1, record.offset) : [];
      const isNext =
        at === 0 || (record.offset > records[at - 1].offset && between.every((each) => this.#rules.isProcessed(each)));
      this.#require(isNext, rule, record, `after ${records[at - 1]?.name} in a batch`);
    }
  }

  #checkRetry({ holding, records }: Call) {
    const [first] = records;
    const failing = this.failingOf(holding, first);
    if (!failing) return;
    const { calls, callsAlone, size, verdict, failedAt } = failing;
    const isBatch = this.policy.style === "runBatches";
    const mayRetry = isBatch ? callsAlone < (this.policy.retry?.attempts ?? 1) : verdict === "retry";
    this.#require(mayRetry, "attempts are as configured", first, `again after ${calls} failures`);
    this.#rules.count(records.length < size ? "batches narrowed down" : "retries");
    // A part of a failed batch may be tried at once.
    if (isBatch && (records.length > 1 || size > 1)) return;
    const waitedMs = this.member.process.now - failedAt;
    const { leastMs } = backoffOf(this.policy, isBatch ? 1 : calls);
    const detail = `again after ${Math.round(waitedMs)} ms, and failure ${calls} must wait ${leastMs}`;
    this.#require(waitedMs >= leastMs - 1, "backoff is as configured", first, detail);
  }

  #require(holds: unknown, rule, record: Written, detail: string) {
    this.member.world.checker.require(holds, rule, () => `${this.member.name} got ${record.name} ${detail}`);
  }
}
