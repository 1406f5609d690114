import { KafkaError } from "../common/errors.ts";
import { didYouMean } from "../common/nearest.ts";
import { namesOf } from "../common/topic-partition.ts";
import type { Log } from "./model/log/log.ts";
import type { Model } from "./model/model.ts";
import type { Topic } from "./model/topics.ts";
import type { Server } from "./server/server.ts";

export interface DrainedOptions {
  /** By default, the topics that the group subscribes to or has offsets in. */
  readonly topics?: readonly string[];
  /** The default ends before Jest's and vitest's 5 s, so that the reason is seen. @default 4000 */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** More time, and more turns of the event loop, than a starting client lets pass between two of its requests. */
const QUIET_MS = 5;
const QUIET_TURNS = 20;

/** Markers and aborted records need no commit. */
function hasRecordsFrom(log: Log, offset: number): boolean {
  for (const batch of log.committedBatches(offset)) if (batch.count > 0) return true;
  return false;
}

const isWritten = ({ partitions }: Topic) => partitions.some(({ log }) => log.endOffset > 0);

/** A misspelt subscription creates an empty topic, which would count as drained. */
function misspeltAmong(read: readonly Topic[], model: Model): string | undefined {
  for (const { name } of read.filter((topic) => topic.isAutoCreated && !isWritten(topic))) {
    const unread = model.topics.all.filter((topic) => isWritten(topic) && !read.includes(topic));
    const advice = didYouMean(
      name,
      unread.map((topic) => topic.name),
    );
    if (advice) return `it subscribes to "${name}", which was auto-created and is empty.${advice}`;
  }
  return undefined;
}

/** Why the group is not drained, or undefined if it is. */
function whyNotDrained(model: Model, groupId: string, named: readonly string[] | undefined): string | undefined {
  const { groups, topics } = model;
  const membership = groups.find(groupId)?.membership;
  const positions = groups.positionsOf(groupId);
  const subscribed = membership?.subscribedTopics;
  if (!named && !subscribed && membership?.state === "PreparingRebalance") return "its members are still joining.";
  const names = named ?? [...(subscribed ?? []), ...[...positions.keys()].map(({ topic }) => topic)];
  const read = [...new Set(names)].flatMap((name) => topics.find({ name }) ?? []);
  const advice = () =>
    membership
      ? ""
      : didYouMean(
          groupId,
          groups.all.map(({ id }) => id),
        );
  if (read.length === 0) return `it has no offsets, and no member that subscribes to a topic that exists.${advice()}`;
  const all = read.flatMap(({ partitions }) => partitions);
  const skipped = all.filter((each) => groups.sharePartition(groupId, each)?.hasSkippedByDefault);
  if (skipped.length > 0) {
    const option = `groupConfigs: { ${JSON.stringify(groupId)}: { "share.auto.offset.reset": "earliest" } }`;
    return `it skipped what was written to ${namesOf(skipped)} before its first fetch, as a share group does by default. Give InMemoryKafka the option ${option}, or "latest" if that is meant.`;
  }
  const behind = all.filter((each) => hasRecordsFrom(each.log, Number(positions.get(each) ?? 0)));
  const verb = membership?.type === "share" ? "acknowledged" : "committed";
  if (behind.length > 0) return `it has not ${verb} the last record of ${namesOf(behind)}.${advice()}`;
  return named ? undefined : misspeltAmong(read, model);
}

/** Whether a moment passes in which no client is starting. One that is may be about to subscribe to more topics. */
async function staysQuiet(server: Server): Promise<boolean> {
  const { clock, timers } = server.model;
  const before = server.startUpRequests;
  await new Promise<void>((resolve) => timers.set(resolve, QUIET_MS, resolve));
  for (let turn = 0; turn < QUIET_TURNS; turn++) await clock.nextTurn();
  return server.startUpRequests === before;
}

export function untilDrained(server: Server, groupId: string, options: DrainedOptions): Promise<void> {
  const { model, watchers } = server;
  const { topics, timeoutMs = 4000, signal } = options;
  const whyNot = () => whyNotDrained(model, groupId, topics);
  return new Promise((resolve, reject) => {
    let state: "waiting" | "confirming" | "ended" = "waiting";
    /** It resolves if the group is drained by now. */
    const end = (code = "", when = "") => {
      state = "ended";
      stopWatching();
      model.timers.clear(end);
      signal?.removeEventListener("abort", check);
      const reason = whyNot();
      if (!reason) return resolve();
      reject(new KafkaError(code, `Group "${groupId}" was not drained ${when}: ${reason}`, { cause: signal?.reason }));
    };
    const confirm = async () => {
      state = "confirming";
      const isQuiet = await staysQuiet(server);
      if (state !== "confirming") return;
      state = "waiting";
      if (isQuiet && !whyNot()) end();
      else check();
    };
    const check = () => {
      if (signal?.aborted) end("ABORTED", "when the wait was aborted");
      else if (model.isClosed) end("CLOSED", "when the in-memory Kafka was closed");
      else if (state === "waiting" && !whyNot()) void (topics ? end() : confirm());
    };
    const stopWatching = watchers.add(check);
    model.timers.set(end, timeoutMs, () => end("TIMEOUT", `within its timeoutMs of ${timeoutMs} ms`));
    signal?.addEventListener("abort", check);
    check();
  });
}
