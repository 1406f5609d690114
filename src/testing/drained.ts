import { KafkaError } from "../common/errors.ts";
import { namesOf } from "../common/topic-partition.ts";
import type { Log } from "./model/log/log.ts";
import type { Model } from "./model/model.ts";
import type { Server } from "./server/server.ts";

export interface DrainedOptions {
  /** By default, the topics that the group subscribes to or has offsets in. */
  readonly topics?: readonly string[];
  /** @default 30000 */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** Markers and aborted records need no commit. */
function hasRecordsFrom(log: Log, offset: number): boolean {
  for (const batch of log.committedBatches(offset)) if (batch.count > 0) return true;
  return false;
}

/** Why the group is not drained, or undefined if it is. */
function whyNotDrained(
  { groups, topics }: Model,
  groupId: string,
  named: readonly string[] | undefined,
): string | undefined {
  const { membership, offsets } = groups.find(groupId) ?? {};
  const names = named ?? [
    ...(membership?.subscribedTopics ?? []),
    ...(offsets?.partitions ?? []).map(({ topic }) => topic),
  ];
  const partitions = [...new Set(names)].flatMap((name) => topics.find({ name })?.partitions ?? []);
  if (partitions.length === 0) return "it has no offsets, and no member that subscribes to a topic that exists";
  const behind = partitions.filter((each) =>
    hasRecordsFrom(each.log, Number(offsets?.get(each)?.committedOffset ?? 0)),
  );
  return behind.length > 0 ? `it has not committed the last record of ${namesOf(behind)}` : undefined;
}

export function untilDrained({ model, watchers }: Server, groupId: string, options: DrainedOptions): Promise<void> {
  const { topics, timeoutMs = 30_000, signal } = options;
  return new Promise((resolve, reject) => {
    const settle = (error?: KafkaError) => {
      stopWatching();
      model.timers.clear(settle);
      signal?.removeEventListener("abort", check);
      if (error) reject(error);
      else resolve();
    };
    const fail = (code: string, what: string) =>
      settle(
        new KafkaError(code, `Group "${groupId}" was not drained ${what}: ${whyNotDrained(model, groupId, topics)}.`, {
          cause: signal?.reason,
        }),
      );
    const check = () => {
      if (!whyNotDrained(model, groupId, topics)) settle();
      else if (signal?.aborted) fail("ABORTED", "when the wait was aborted");
      else if (model.isClosed) fail("CLOSED", "when the in-memory Kafka was closed");
    };
    const stopWatching = watchers.add(check);
    model.timers.set(settle, timeoutMs, () => fail("TIMEOUT", `within ${timeoutMs} ms`));
    signal?.addEventListener("abort", check);
    check();
  });
}
