import type { Holding } from "../checker.ts";
import type { Served } from "../served.ts";
import { backoffOf, concurrencyOf, laneOf } from "./policy.ts";
import type { Written } from "./records.ts";
import type { Run } from "./run.ts";
import type { Trial } from "./trial.ts";

/** The consumer must look this far past unfinished records: so many of them, in this part of its budget. */
const [LOOK_AHEAD_RECORDS, LOOK_AHEAD_SHARE] = [1000, 1 / 8];
/** What a record that waits may take besides its value, which it may hold twice: as given, and for a dead letter. */
const WAITING_RECORD_BYTES = 1600;
/** What a partition asks for before it has seen a batch. */
const LEAST_FETCH_BYTES = 16 * 1024;
/** How late a retry may be, when a handler is free and no record has had to leave memory. */
const RETRY_SLACK_MS = 50;

/** Holds one call of `run` to the rules of serving and memory. It sees what the application and the brokers see. */
export class Monitor {
  readonly #trial: Trial;
  readonly #run: Run;
  /** The records that could start, and since when: the time, and the run's time with a free handler. */
  #waits = new Map<Written, { at: number; freeMs: number }>();
  /** For each holding, an offset below which it has nothing left to do. */
  readonly #cursors = new Map<Holding, number>();
  /** For each number of batches that running handlers were in, when there last were that many. */
  readonly #openAt = new Map<number, number>();
  #works = 0;

  constructor(trial: Trial, run: Run) {
    this.#trial = trial;
    this.#run = run;
  }

  onWork() {
    if (this.#works++ % 16 === 0) this.#checkMemory(this.#run.member.consumer.metrics().bufferedBytes, "reports");
  }

  /** What a fetch asks for shows how much the consumer holds, whatever it says of itself. */
  onFetch(served: Served[]) {
    const { member } = this.#run;
    let bytes = 0;
    for (const { partition, fetchOffset } of served) {
      const holding = member.world.checker.holdingOf(member, partition);
      if (holding?.phase !== "active" || !member.world.isCalm) continue;
      for (const record of this.#unfinished(holding, fetchOffset)) {
        const batch = partition.batchAt(record.offset);
        if (!this.#trial.rules.isProcessed(record)) bytes += batch.size / batch.count;
      }
    }
    this.#checkMemory(Math.round(bytes), "has fetched, and not finished,");
  }

  /** Runs in the member's event loop, several times a second. No bound on time holds unless the group is steady. */
  sample(isSteady: boolean) {
    const { member, isOver } = this.#run;
    this.#checkMemory(member.consumer.metrics().bufferedBytes, "reports");
    const earlier = this.#waits;
    this.#waits = new Map();
    if (!isSteady || isOver || this.#run.isStopping) return;
    const holdings = member.world.checker.heldBy(member).filter(({ phase }) => phase === "active");
    const { bounds } = this.#trial;
    // Partitions that are held up keep what they have fetched until it is reclaimed, for a few others at a time.
    const rounds = Math.ceil((holdings.length * LEAST_FETCH_BYTES) / (bounds.budget / 2));
    const allowedMs = Math.max(
      bounds.serving(holdings.map(({ partition }) => partition.partition)).freeMs,
      rounds * bounds.fetchMs,
    );
    for (const holding of holdings) this.#checkServing(holding, holdings.length, earlier, allowedMs);
  }

  get #recordBytes() {
    return WAITING_RECORD_BYTES + 2 * this.#trial.workload.valueBytes;
  }

  #checkServing(holding: Holding, holdings: number, earlier, allowedMs: number) {
    const run = this.#run;
    const { member, policy } = run;
    const { now } = member.process;
    const { freeMs } = run;
    const running = new Set([...run.calls].flatMap(({ records }) => records));
    const lanes = new Set();
    let stuck: Written | undefined;
    for (const record of this.#lookAhead(holding, holdings)) {
      const lane = laneOf(policy, record);
      const isBehind = lanes.has(lane);
      // Another member has processed it, and may have committed that.
      const mayBeSkipped = this.#trial.rules.isProcessed(record);
      const failing = run.failingOf(this.#trial.rules.tenureOf(holding), record);
      const isInHand = running.has(record) || failing || (record.isMalformed && run.deserializes);
      if (lane !== undefined && (isInHand || !mayBeSkipped)) lanes.add(lane);
      if (failing && !running.has(record)) this.#checkRetry(record, failing, allowedMs);
      if (isInHand && this.#trial.isStuck(record)) stuck ??= record;
      if (isBehind || isInHand || mayBeSkipped) continue;

      const since = earlier.get(record) ?? { at: now, freeMs };
      this.#waits.set(record, since);
      if (freeMs - since.freeMs <= allowedMs) continue;
      const detail =
        `${record.name} could have started at ${member.name} ${Math.round(now - since.at)} ms ago, and a handler has ` +
        `been free for ${Math.round(freeMs - since.freeMs)}; ${run.calls.size} of ${concurrencyOf(policy)} are running`;
      const rule = stuck ? "a stuck key holds up only itself" : "concurrency is used";
      member.world.checker.require(false, rule, stuck ? `${detail}, and ${stuck.name} is stuck` : detail);
    }
  }

  #checkRetry(record: Written, { verdict, calls, freeMs }, allowedMs: number) {
    const run = this.#run;
    const { bounds, workload } = this.#trial;
    if (verdict !== "retry" || !run.member.world.isCalm) return;
    const fits = (workload.backlog + 1000) * this.#recordBytes < bounds.budget / 8;
    // Nothing shows that a handler's place is taken by a record that cannot be deserialized.
    const isHidden = run.deserializes && workload.malformedShare > 0;
    const limitMs = backoffOf(run.policy, calls).mostMs + (fits && !isHidden ? RETRY_SLACK_MS : allowedMs);
    const waitedMs = Math.round(run.freeMs - freeMs);
    const detail = () => `${record.name} has waited ${waitedMs} ms with a handler free, after failure ${calls}`;
    run.member.world.checker.require(waitedMs <= limitMs, "backoff is as configured", detail);
  }

  /** The unfinished records that the consumer has no excuse not to know. A record may keep its whole batch in memory. */
  *#lookAhead(holding: Holding, holdings: number) {
    const { bounds, rules, plainBytes } = this.#trial;
    const { partition } = holding;
    let room = (bounds.budget * LOOK_AHEAD_SHARE) / holdings;
    let count = 0;
    let batchEnd = 0;
    for (const record of this.#unfinished(holding, partition.end)) {
      if (record.offset >= batchEnd) {
        const batch = partition.batchAt(record.offset);
        room -= batch.size + plainBytes.get(rules.records.of(partition)[batch.baseOffset]);
        batchEnd = batch.end;
      }
      room -= this.#recordBytes;
      if (count > 0 && (room < 0 || count === LOOK_AHEAD_RECORDS)) return;
      count++;
      yield record;
    }
  }

  *#unfinished(holding: Holding, end: number) {
    const { rules } = this.#trial;
    const records = rules.records.of(holding.partition);
    const { finished } = rules.tenureOf(holding);
    const isFinished = (record: Written) => finished.has(record) || rules.isInherited(holding, record);
    let cursor = Math.max(this.#cursors.get(holding) ?? 0, holding.floor, holding.partition.committed);
    while (cursor < end && isFinished(records[cursor])) cursor++;
    this.#cursors.set(holding, cursor);
    for (; cursor < end; cursor++) if (!isFinished(records[cursor])) yield records[cursor];
  }

  /**
   * Handlers whose records are in one batch share its allowance. A partition may always start one record, and every
   * running handler may fail at once; those records must then wait, whatever the budget says.
   */
  #checkMemory(bytes: number, verb: string) {
    const { bounds } = this.#trial;
    const { member, calls, letters, justFailed } = this.#run;
    const { now } = member.process;
    const inHand = [...letters, ...justFailed, ...Array.from(calls, ({ records }) => records[0])];
    const batches = new Set(inHand.map(({ partition, offset }) => partition.batchAt(offset)));
    this.#openAt.set(batches.size, now);
    if (bytes <= bounds.budget) return;
    let open = 0;
    for (const [count, at] of this.#openAt) if (at >= now - bounds.reclaimMs) open = Math.max(open, count);
    const { policy } = this.#run;
    const forced = policy.order === "partition" ? 0 : concurrencyOf(policy) + this.#trial.workload.partitions;
    const limit = bounds.memory(open) + Math.max(1, open) * this.#trial.extraBatchBytes + forced * this.#recordBytes;
    const detail = () =>
      `${member.name} ${verb} ${bytes} bytes; with handlers in ${open} batches the limit is ${limit}`;
    member.world.checker.require(bytes <= limit, "memory stays within the budget", detail);
  }
}
