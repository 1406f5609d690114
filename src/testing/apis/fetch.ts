import { EMPTY_BYTES } from "../../common/bytes.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import type { FetchSession, Wanted } from "../model/fetch-sessions.ts";
import { refuse } from "../model/refusal.ts";
import { readPartition } from "./fetch-read.ts";
import { type Call, failure, handle } from "./handler.ts";
import { LeaderHints } from "./leader-hints.ts";

type Request = ReturnType<typeof Fetch.request.decode>;
type Result = ReturnType<typeof readAll>[number];

const ZSTD_SINCE = 10;
const FROM_FOLLOWERS_SINCE = 11;
const TOPIC_IDS_SINCE = 13;

export const fetch = handle(Fetch, {
  topicsOf: (request, { model, brokerId }) => [
    ...wantedIn(request),
    ...model.fetchSessionsOf(brokerId).wantedIn(request.sessionId),
  ],
  async answer(request, call) {
    let opened: ReturnType<typeof openSession>;
    try {
      opened = openSession(request, call);
    } catch (error) {
      return failure(error);
    }
    const { session, isFull } = opened;
    const results = await readWhenReady(request, session.wanted, call);
    const sent = results.filter((result) => isNews(result, session) || isFull);
    for (const { wanted, records } of sent) if (!isFull && records.length > 0) session.moveToEnd(wanted);
    const hints = new LeaderHints(call, 16);
    const responses = inRunsOfOneTopic(sent).map((partitions) => ({
      topic: partitions[0]?.wanted.name,
      topicId: partitions[0]?.wanted.topicId,
      partitions: partitions.map((each) => ({
        currentLeader: hints.currentLeader(each.wanted, each.partitionIndex, each),
        ...each,
      })),
    }));
    return { sessionId: session.id, responses, nodeEndpoints: hints.nodeEndpoints };
  },
});

function wantedIn({ topics }: Request): Wanted[] {
  return topics.flatMap(({ topic: name, topicId, partitions }) =>
    partitions.map((each) => ({ name, topicId, ...each })),
  );
}

function openSession(request: Request, { model, brokerId, version, scriptedError, checkScript }: Call) {
  if (scriptedError?.includes("FETCH_SESSION")) checkScript();
  const forgotten = request.forgottenTopicsData.flatMap(({ topic: name, topicId, partitions }) =>
    partitions.map((partition) => ({ name, topicId, partition })),
  );
  const { sessionId, sessionEpoch } = request;
  return model
    .fetchSessionsOf(brokerId)
    .open(sessionId, sessionEpoch, version >= TOPIC_IDS_SINCE, wantedIn(request), forgotten);
}

function readAll(request: Request, all: readonly Wanted[], { model, brokerId, version, attempt }: Call) {
  const isReadCommitted = request.isolationLevel === 1;
  const maxBytes = Math.min(request.maxBytes, model.configs.number("fetch.max.bytes"));
  let size = 0;
  return all.map((wanted) => {
    const read = () => {
      const partition = model.topics.partition(wanted, wanted.partition);
      partition[version >= FROM_FOLLOWERS_SINCE ? "checkReplica" : "checkLeader"](brokerId, wanted.currentLeaderEpoch);
      if (version < ZSTD_SINCE && partition.config("compression.type") === "zstd")
        refuse("UNSUPPORTED_COMPRESSION_TYPE");
      const limit = Math.min(wanted.partitionMaxBytes, maxBytes - size);
      return readPartition(partition, wanted, { isReadCommitted, maxBytes: limit, needsWholeBatch: size === 0 });
    };
    const empty = {
      highWatermark: -1n,
      lastStableOffset: -1n,
      logStartOffset: -1n,
      abortedTransactions: model.topics.find(wanted)?.partitions[wanted.partition] ? null : [],
      records: EMPTY_BYTES,
    };
    const result = { wanted, partitionIndex: wanted.partition, ...empty, ...attempt(read, { topic: wanted }) };
    size += result.records.length;
    return result;
  });
}

/** The long poll: it ends with enough bytes, an error, or the time. */
function readWhenReady(request: Request, all: readonly Wanted[], call: Call): Result[] | Promise<Result[]> {
  const isReady = (results: Result[]) =>
    results.some((result) => result.errorCode !== 0 || "divergingEpoch" in result) ||
    results.reduce((size, { records }) => size + records.length, 0) >= request.minBytes;
  const results = readAll(request, all, call);
  if (request.maxWaitMs <= 0 || all.length === 0 || isReady(results)) return results;
  const { timers, topics } = call.model;
  return new Promise((resolve) => {
    const finish = () => {
      timers.clear(call);
      for (const cancel of watching) cancel();
      // Read once the current request is done, which may write to more of these partitions.
      resolve(Promise.resolve().then(() => readAll(request, all, call)));
    };
    const watching = all.map((wanted, at) =>
      topics.partition(wanted, wanted.partition).watchers.add(() => {
        results[at] = readAll(request, [wanted], call)[0] as Result;
        if (isReady(results)) finish();
      }),
    );
    timers.set(call, request.maxWaitMs, finish);
  });
}

/** An incremental response leaves out the partitions that have nothing new. Kafka does not count the stable offset. */
function isNews(result: Result, session: FetchSession): boolean {
  const haveOffsetsMoved = session.report(result.wanted, `${result.logStartOffset} ${result.highWatermark}`);
  return haveOffsetsMoved || result.errorCode !== 0 || result.records.length > 0 || "divergingEpoch" in result;
}

/** A response keeps the session's order, so it may name a topic more than once. */
function inRunsOfOneTopic(results: readonly Result[]): Result[][] {
  const runs: Result[][] = [];
  for (const result of results) {
    const previous = runs.at(-1)?.[0]?.wanted;
    if (previous?.name !== result.wanted.name || previous.topicId !== result.wanted.topicId) runs.push([]);
    runs.at(-1)?.push(result);
  }
  return runs;
}
