// The rules on handlers that run side by side, retry and write dead letters. A "called" event begins a record's
// handling, and "processed" or "failed" ends it. A "condemned" record is "processed" when its dead letter is
// acknowledged. "dead-letter" events are the dead letters as Java read them.
import { finishedIn } from "../simulation/handlers/commit-metadata.ts";
import { CONCURRENCY, keyOf, RETRY, traceOf } from "./service.mjs";

/** The backoff has 20% jitter, and the history's times are rounded. */
const leastBackoffMs = (failures: number) => 0.8 * RETRY.backoffMs * 2 ** (failures - 1) - 2;
const nameOf = ({ partition, offset }) => `offset ${offset} of partition ${partition}`;

/** Each process's "started" event, which has its `style` and `order`. */
export const startsOf = (events) =>
  new Map(events.filter(({ type }) => type === "started").map((event) => [event.member, event]));

/** The records of one lane must follow one another. Undefined is no lane. */
export const laneOf = (order = "partition", { partition, key }) =>
  ({ partition: `${partition}`, key: `${partition} ${key}` })[order];

/** No two calls in one process share a lane, and there are no more than `concurrency`. Also gives the most at once. */
export function checkCalls(events) {
  const starts = startsOf(events);
  const running = new Map<string, object[]>();
  const [overlaps, excesses]: string[][] = [[], []];
  let mostAtOnce = 0;
  for (const event of events) {
    const { type, member } = event;
    const calls = running.get(member) ?? [];
    if (type === "called") {
      const { order } = starts.get(member);
      const lane = laneOf(order, event);
      const other = calls.find((call) => lane !== undefined && laneOf(order, call) === lane);
      if (other) overlaps.push(`${member} began ${nameOf(event)} while it was handling ${nameOf(other)}`);
      if (calls.length >= CONCURRENCY) excesses.push(`${member} began ${nameOf(event)} beside ${calls.length} others`);
      running.set(member, [...calls, event]);
      mostAtOnce = Math.max(mostAtOnce, calls.length + 1);
    } else if (type === "failed" || (type === "processed" && !event.deadLetterAt)) {
      const ended = calls.findIndex((call) => nameOf(call) === nameOf(event));
      if (ended >= 0) calls.splice(ended, 1);
    }
  }
  return { overlaps, excesses, mostAtOnce };
}

/** The count of attempts starts again with each tenure and each `run`. A batch has no fixed count for each record. */
export function badRetries(events): string[] {
  const starts = startsOf(events);
  const failing = new Map<string, { member: string; partition: number; count: number; at: number }>();
  const breaches: string[] = [];
  for (const event of events) {
    const { type, member, partition, at } = event;
    if (starts.get(member)?.style !== "run") continue;
    const what = `${member} had ${nameOf(event)}`;
    const { count = 0, at: failedAt } = failing.get(what) ?? {};
    if (type === "failed") failing.set(what, { member, partition, count: count + 1, at });
    if (type === "condemned" && count !== RETRY.attempts)
      breaches.push(`${what} as a dead letter after ${count} attempts`);
    if (type === "called" && count >= RETRY.attempts) breaches.push(`${what} again after ${count} attempts`);
    if (type === "called" && at - failedAt < leastBackoffMs(count))
      breaches.push(`${what} again ${at - failedAt} ms after failure ${count}`);
    if (type !== "assigned" && type !== "run-failed") continue;
    for (const [name, each] of failing)
      if (each.member === member && (event.partitions?.includes(each.partition) ?? true)) failing.delete(name);
  }
  return breaches;
}

/** Every acknowledged dead letter is where its consumer said. Each that is there is a copy of a record that failed. */
export function badDeadLetters(events): string[] {
  const of = (type: string) => events.filter((event) => event.type === type);
  const inputs = new Map(of("input").map((input) => [nameOf(input), input.value]));
  const failed = new Set(of("failed").map(nameOf));
  const written = new Map(of("dead-letter").map((letter) => [letter.deadLetterAt, nameOf(letter)]));
  const missing = of("processed").filter(
    (event) => event.deadLetterAt && written.get(event.deadLetterAt) !== nameOf(event),
  );
  const wrong = of("dead-letter").flatMap((letter) => {
    const value = inputs.get(nameOf(letter));
    if (!failed.has(nameOf(letter))) return `${nameOf(letter)} is a dead letter, and never failed`;
    const isCopy =
      letter.value === value && letter.key === keyOf(value) && letter.trace === traceOf(value).toString("hex");
    return isCopy ? [] : `the dead letter of ${nameOf(letter)} has other bytes`;
  });
  return [...missing.map((event) => `the dead letter of ${nameOf(event)} is not where it was acknowledged`), ...wrong];
}

/** No metadata that the coordinator holds calls a record finished before it is processed. */
export function metadataAhead(events): string[] {
  const seen = new Set<string>();
  const ahead = new Set<string>();
  for (const event of events) {
    if (event.type === "processed") seen.add(nameOf(event));
    if (event.type !== "stored") continue;
    for (const { partition, offset, metadata } of event.offsets) {
      const names = finishedIn(offset, metadata ?? "").map((finished) => nameOf({ partition, offset: finished }));
      for (const name of names)
        if (!seen.has(name)) ahead.add(`${name} was in a commit's metadata before it was processed`);
    }
  }
  return [...ahead];
}
