import { badCopies, badWrites, unsettled } from "./log-rules.ts";
import { badDeadLetters, badRetries, checkCalls, laneOf, metadataAhead, startsOf } from "./service-rules.ts";
import { type Tenure, tenuresOf } from "./tenures.ts";
import { deliveredAfterSettling, isOfWorker, workerFigures } from "./worker-rules.ts";

export const PROGRESS_WITHIN_MS = 15_000;
const EXIT_WITHIN_MS = 5000;

const nameOf = (partition: number, offset: number) => `offset ${offset} of partition ${partition}`;

/** Reads a history, and gives the breaches of each rule and the run's figures. */
export function check(events) {
  const of = (type: string) => events.filter((event) => event.type === type);
  const ofOwners = events.filter((event) => !isOfWorker(event));
  const { tenures, strays } = tenuresOf(ofOwners);
  const { excused, unexcused } = duplicatesOf(tenures);
  const recoveriesMs = recoveriesOf(events);
  const pipelineRecoveriesMs = recoveriesOf(events, "copied");
  const { overlaps, excesses, mostAtOnce } = checkCalls(ofOwners);
  const violations = {
    loss: unprocessed(events).map((name) => `${name} was acknowledged, and never processed`),
    order: [
      ...outOfOrder(ofOwners, tenures),
      ...strays.map(({ member, partition, offset }) => `${member} processed ${nameOf(partition, offset)} unassigned`),
    ],
    duplicates: unexcused,
    commits: commitsAhead(events),
    progress: [...stalls(recoveriesMs, "read"), ...stalls(pipelineRecoveriesMs, "copied")],
    exit: badExits(events),
    writes: badWrites(events),
    settling: unsettled(events),
    "exactly-once": badCopies(events),
    overlap: overlaps,
    concurrency: excesses,
    metadata: metadataAhead(events),
    retries: badRetries(ofOwners),
    "dead-letters": badDeadLetters(events),
    redelivery: deliveredAfterSettling(events),
  };
  const figures = {
    faults: of("fault").length,
    acknowledged: of("acknowledged").reduce((sum, { values }) => sum + values.length, 0),
    sendsTimedOut: of("send-failed").length,
    processes: of("started").length,
    cleanExits: of("exited").filter(({ code }) => code === 0).length,
    tenures: Object.fromEntries(
      ["revoked", "killed", "lost", "commit failed"].map((end) => [
        end,
        tenures.filter((each) => each.end === end).length,
      ]),
    ),
    commits: of("commit").filter(({ error }) => !error).length,
    duplicates: excused,
    transactions: {
      protocols: [...new Set(of("transaction").map(({ protocol }) => protocol))],
      committed: of("transaction").length,
      abortedBy: countBy(of("aborted").map(({ cause }) => cause)),
      fenced: of("fenced").length,
      output: of("output").length,
    },
    services: {
      mostAtOnce,
      failures: of("failed").length,
      deadLetters: of("dead-letter").length,
      runsFailed: of("run-failed").length,
      commitsWithMetadata: new Set(
        of("stored").flatMap(({ offsets }) => offsets.flatMap(({ metadata }) => metadata || [])),
      ).size,
    },
    workers: workerFigures(events),
    recoveriesMs,
    pipelineRecoveriesMs,
    // The same, with the time that the round's last faults lasted.
    sinceLastFaultBeganMs: of("calm").map(
      ({ at }, round) => at + recoveriesMs[round] - (of("fault").findLast((fault) => fault.at <= at)?.at ?? at),
    ),
  };
  return { violations, figures };
}

function countBy(names: string[]): Record<string, number> {
  return Object.fromEntries([...new Set(names)].map((name) => [name, names.filter((each) => each === name).length]));
}

function stalls(recoveriesMs: number[], done: string): string[] {
  return recoveriesMs.flatMap((ms, at) =>
    ms > PROGRESS_WITHIN_MS
      ? [`after round ${at + 1}, not every partition was ${done} within ${PROGRESS_WITHIN_MS} ms`]
      : [],
  );
}

/** The acknowledged records that nobody has processed, with the value that was written. */
export function unprocessed(events): string[] {
  const seen = new Set<string>();
  for (const { type, partition, offset, value } of events)
    if (type === "processed") seen.add(`${partition} ${offset} ${value}`);
  return events
    .filter(({ type }) => type === "acknowledged")
    .flatMap(({ partition, offset, values }) =>
      values.flatMap((value, at) =>
        seen.has(`${partition} ${offset + at} ${value}`) ? [] : [nameOf(partition, offset + at)],
      ),
    );
}

/**
 * For each "calm" event, how long it took until every partition had a record processed that was acknowledged after
 * it: so the group has also worked off its backlog. Infinity if that did not happen before the next fault.
 * With "copied", the same for the pipelines.
 */
export function recoveriesOf(events, done: "processed" | "copied" = "processed"): number[] {
  const recoveries: number[] = [];
  const ends = new Map<number, number>();
  let waiting = new Map<number, number>();
  let calmAt = 0;
  for (const { type, at, partition, partitions, offset, values } of events) {
    if (type === "acknowledged") ends.set(partition, offset + values.length);
    if (type === "fault") waiting.clear();
    if (type === "calm") {
      waiting = new Map(partitions.map((each) => [each, ends.get(each) ?? 0]));
      calmAt = at;
      recoveries.push(Infinity);
    }
    if (type === done && offset >= waiting.get(partition)) {
      waiting.delete(partition);
      if (waiting.size === 0) recoveries[recoveries.length - 1] = at - calmAt;
    }
  }
  return recoveries;
}

/**
 * No member goes backwards in a lane while it holds a partition. No record is first processed after a later one that
 * should have waited for it. A lane is a partition or one of its keys, as the member's `order` says.
 */
function outOfOrder(events, tenures: Tenure[]): string[] {
  const starts = startsOf(events);
  const laneFor = (event) => laneOf(starts.get(event.member)?.order, event);
  const late = new Set();
  for (const { processed } of tenures) {
    const last = new Map<string, number>();
    for (const event of processed) {
      if (event.offset < last.get(laneFor(event))) late.add(event);
      if (laneFor(event)) last.set(laneFor(event), event.offset);
    }
  }
  const seen = new Set<string>();
  const highest = new Map<string, number>();
  for (const event of events) {
    const { type, partition, offset } = event;
    if (type !== "processed" || seen.has(nameOf(partition, offset))) continue;
    seen.add(nameOf(partition, offset));
    if (["partition", "key"].some((order) => offset < highest.get(laneOf(order, event)))) late.add(event);
    else if (laneFor(event)) highest.set(laneFor(event), offset);
  }
  return [...late].map(
    ({ member, partition, offset }) => `${member} processed ${nameOf(partition, offset)} after a later one`,
  );
}

/** Of the times that a record was processed, all but one must be in a tenure that ended badly, past its last commit. */
function duplicatesOf(tenures: Tenure[]) {
  const byRecord = new Map<string, { member: string; excuse?: string }[]>();
  for (const { member, partition, processed, committed, committedAhead, end } of tenures) {
    const seen = new Set<number>();
    for (const { offset } of processed) {
      const name = nameOf(partition, offset);
      const excuse = end !== "revoked" && offset >= committed && !committedAhead.has(offset) ? end : undefined;
      // Going over a record twice in one tenure has no excuse, however that tenure ends.
      const times = seen.has(offset) ? [{ member }, { member }] : [{ member, excuse }];
      byRecord.set(name, [...(byRecord.get(name) ?? []), ...times]);
      seen.add(offset);
    }
  }
  const excused = { killed: 0, lost: 0, "commit failed": 0 };
  const unexcused: string[] = [];
  for (const [name, times] of byRecord) {
    const plain = times.filter(({ excuse }) => !excuse);
    if (plain.length > 1)
      unexcused.push(`${name} was repeated, by ${[...new Set(plain.map(({ member }) => member))].join(" and ")}`);
    const repeats = times.filter(({ excuse }) => excuse).slice(0, times.length - 1);
    for (const { excuse } of repeats) excused[excuse]++;
  }
  return { excused, unexcused };
}

/** Looks at every commit that was asked for, confirmed or not, and at what the coordinator was seen to hold. */
function commitsAhead(events): string[] {
  const seen = new Set<string>();
  const firstUnprocessed = new Map<number, number>();
  const ahead = new Set<string>();
  for (const event of events) {
    if (event.type === "processed") seen.add(nameOf(event.partition, event.offset));
    if (event.type !== "commit" && event.type !== "stored") continue;
    for (const { partition, offset } of event.offsets) {
      let next = firstUnprocessed.get(partition) ?? 0;
      while (seen.has(nameOf(partition, next))) next++;
      firstUnprocessed.set(partition, next);
      if (offset > next) ahead.add(`${nameOf(partition, next)} was committed before it was processed`);
    }
  }
  return [...ahead];
}

/** A process that was not killed closes, has no socket or timer left, and exits by itself. */
function badExits(events): string[] {
  const byMember = (type: string) =>
    new Map(events.filter((event) => event.type === type).map((event) => [event.member, event]));
  const [started, killed, closed, exited] = ["started", "killed", "closed", "exited"].map(byMember);
  return [...started.keys()].flatMap((member) => {
    const [close, exit] = [closed.get(member), exited.get(member)];
    if (killed.has(member) && exit?.signal === "SIGKILL") return [];
    if (!close) return [`${member} did not close. ${exit?.stderr ?? ""}`.trim()];
    if (close.resources.length > 0) return [`${member} was left with ${close.resources.join(", ")} after close`];
    return exit?.code === 0 && exit.at - close.at <= EXIT_WITHIN_MS ? [] : [`${member} did not exit by itself`];
  });
}
