import type { Member } from "../member.ts";
import { backoffOf, concurrencyOf, type Deserializer, laneOf, type Policy, type Verdict, verdictOf } from "./policy.ts";
import type { Written } from "./records.ts";
import type { Rules, Tenure } from "./rules.ts";

/** The failures of one record in one tenure. */
export interface Failing {
  readonly tenure: Tenure;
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
  readonly tenure: Tenure;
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
  /** The records whose dead letter is due or on its way. Each still takes a handler's place. */
  readonly letters = new Set<Written>();
  isStopping = false;
  isOver = false;
  #hasFatalFailure = false;
  #lastFailures: { record: Written; at: number }[] = [];
  readonly #rules: Rules;
  readonly #deserializer: Deserializer;
  readonly #failing = new Map<Written, Failing>();
  /** The lanes that are in a call, as "a-0 7". A call may outlast its tenure, and still holds up its lane. */
  readonly #busyLanes = new Map<string, Written>();
  /** For each tenure and lane, the offset of the last record that was finished. */
  readonly #lastFinished = new Map<Tenure, Map<unknown, number>>();
  readonly #free: { ms: number; until: number };
  /** The records on which a call has failed. */
  readonly #culprits = new Set<Written>();
  /** The records that failed in a call from before a seek. */
  readonly #stale = new Set<Written>();
  /** The records on which a deserializer of the application's has failed, and the last attempt that `onError` saw. */
  readonly #rawAttempts = new Map<Written, number>();
  /** The records that have used up their attempts, and in which tenures. A letter may outlast its tenure. */
  readonly #due = new Map<Written, Set<Tenure>>();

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

  /** Whether a failure has given it cause to reject. */
  get mayReject() {
    return this.#hasFatalFailure || this.#stale.size > 0;
  }

  /** For how long, in all, it has had a handler free. */
  get freeMs() {
    this.#countFreeTime();
    return this.#free.ms;
  }

  /** The records that have failed in this very turn. The consumer hears of that only some promises later. */
  get justFailed() {
    const { now } = this.member.process;
    this.#lastFailures = this.#lastFailures.filter(({ at }) => at > now - 1);
    return this.#lastFailures.map(({ record }) => record);
  }

  failingOf(tenure: Tenure, record: Written) {
    const failing = this.#failing.get(record);
    return failing?.tenure === tenure ? failing : undefined;
  }

  /** The handler is called with these. Gives nothing if the member does not hold them. */
  onCall(given): Call | undefined {
    const { checker } = this.member.world;
    const [holding] = given.map((record) => checker.onReceived(this.member, record));
    if (!holding) return undefined;
    const call = {
      tenure: this.#rules.tenureOf(holding),
      records: given.map((record) => this.#rules.find(record)),
      startedAt: holding.deliveredAt,
      finished: 0,
    };
    const [first] = call.records;
    this.#countFreeTime();
    this.calls.add(call);
    for (const record of call.records) this.letters.delete(record);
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
    for (; call.finished < count; call.finished++) this.#finish(call.tenure, call.records[call.finished], isAbandoned);
  }

  /** The handler returns, or throws because of `culprit`. */
  onEnd(call: Call, culprit?: Written) {
    const { tenure, records, finished } = call;
    const { holding } = tenure;
    const rest = records.slice(finished);
    this.#countFreeTime();
    this.calls.delete(call);
    this.#busyLanes.delete(this.#laneName(records[0]));
    holding.inHand -= records.length;
    if (call.startedAt === holding.deliveredAt)
      holding.deliveredAt = [...this.calls].findLast((other) => other.tenure.holding === holding)?.startedAt;
    if (finished > 0) for (const record of rest) this.#rules.leaveOut(record);
    if (finished > 0 && rest.length > 0) this.#rules.count("batches finished in part");
    if (!culprit) return;
    this.member.trace(`fails on ${culprit.name}`);
    this.#culprits.add(culprit);
    this.#lastFailures.push({ record: culprit, at: this.member.process.now });
    // A seek has overtaken the call, so its attempts are counted no further.
    if (tenure !== this.#rules.tenureOf(holding)) return void this.#stale.add(culprit);
    for (const record of rest) {
      const failing = this.failingOf(tenure, record) ?? { tenure, calls: 0, callsAlone: 0 };
      failing.calls++;
      if (records.length === 1) failing.callsAlone++;
      const last = { size: records.length, failedAt: this.member.process.now, freeMs: this.freeMs };
      this.#failing.set(record, Object.assign(failing, last));
    }
    const failing = this.#failing.get(culprit);
    const verdict = verdictOf(this.policy, culprit, failing.calls);
    if (this.policy.style === "run") failing.verdict = verdict;
    if (verdict === "dead-letter") {
      this.#due.set(culprit, (this.#due.get(culprit) ?? new Set()).add(tenure));
      this.letters.add(culprit);
      this.#rules.condemn(culprit);
    }
    if (verdict !== "throw") return;
    this.#hasFatalFailure = true;
    // Someone mends the handler before the next run.
    culprit.failuresLeft = 0;
  }

  /** `onError` is asked about one record, and is going to give `decision`. */
  onAsked(record: Written, attempt: number, isRaw: boolean, decision: Verdict | undefined) {
    const tenure = this.#currentTenure(record);
    const calls = this.failingOf(tenure, record)?.calls;
    const isRight = isRaw || !tenure || tenure.isAfterSeek || attempt === calls;
    this.#require(isRight, "attempts are as configured", record, `in onError as attempt ${attempt}, not ${calls}`);
    const isRetried = isRaw && this.#deserializer === "json" && attempt > 1 && this.policy.onError !== "decides";
    this.#require(!isRetried, "attempts are as configured", record, "again, though our own deserializer failed on it");
    if (isRaw && !decision) this.#rawAttempts.set(record, Math.max(attempt, this.#rawAttempts.get(record) ?? 0));
    if (isRaw && decision) this.#rawAttempts.set(record, Infinity);
    if (decision === "skip") this.onGivenUp(tenure?.isAfterSeek ? undefined : tenure, record);
  }

  /** Its dead letter is in the log. Gives the tenure that wrote it, where that is certain. */
  onDeadLetter(record: Written, what: string): Tenure | undefined {
    const { member } = this;
    const { checker, isCalm } = member.world;
    if (record.isMalformed && this.deserializes) {
      const attempts = this.#rawAttempts.get(record);
      const isEarly =
        this.#deserializer !== "json" && !this.#culprits.has(record) && attempts < this.policy.retry?.attempts;
      checker.require(!isEarly, "attempts are as configured", `${what} after ${attempts} calls of the deserializer`);
      const tenure = this.#currentTenure(record);
      return isCalm && !member.hasUnsubscribed && !tenure?.isAfterSeek ? tenure : undefined;
    }
    const [tenure, another] = this.#due.get(record) ?? [];
    checker.require(this.#culprits.has(record), "only a failed record is a dead letter", what);
    if (this.#stale.has(record) || this.#currentTenure(record)?.isAfterSeek) return undefined;
    checker.require(tenure, "attempts are as configured", `${what} after ${this.#failing.get(record)?.calls} attempts`);
    return another ? undefined : tenure;
  }

  /** The record is skipped, or its dead letter is acknowledged. */
  onGivenUp(tenure: Tenure | undefined, record: Written) {
    this.#countFreeTime();
    this.letters.delete(record);
    if (tenure) this.#finish(tenure, record, this.isOver);
    else this.member.world.checker.markProcessed(record.partition, record.offset);
  }

  #currentTenure({ partition }: Written): Tenure | undefined {
    return this.#rules.tenureOf(this.member.world.checker.holdingOf(this.member, partition));
  }

  #finish(tenure: Tenure, record: Written, isAbandoned: boolean) {
    this.#rules.finish(tenure, record, !isAbandoned);
    const lane = laneOf(this.policy, record);
    if (lane === undefined || isAbandoned) return;
    if (!this.#lastFinished.has(tenure)) this.#lastFinished.set(tenure, new Map());
    this.#lastFinished.get(tenure).set(lane, record.offset);
  }

  #countFreeTime() {
    const { now } = this.member.process;
    if (this.calls.size + this.letters.size < concurrencyOf(this.policy)) this.#free.ms += now - this.#free.until;
    this.#free.until = now;
  }

  #laneName(record: Written) {
    return `${record.partition.name} ${laneOf(this.policy, record)}`;
  }

  #checkOrder({ tenure, records }: Call) {
    const [first] = records;
    const lane = laneOf(this.policy, first);
    const twin =
      lane === undefined && [...this.calls].filter((call) => call.tenure === tenure && call.records[0] === first)[1];
    this.#require(!twin, "records of one key never overlap", first, "in two calls at once");
    if (lane === undefined) return;

    const other = this.#busyLanes.get(this.#laneName(first));
    this.#require(!other, "records of one key never overlap", first, `while ${other?.name} is in a handler`);
    this.#busyLanes.set(this.#laneName(first), first);
    const rule = "records of one key finish in order";
    const last = this.#lastFinished.get(tenure)?.get(lane);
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

  #checkRetry({ tenure, records }: Call) {
    const [first] = records;
    const failing = this.failingOf(tenure, first);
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
