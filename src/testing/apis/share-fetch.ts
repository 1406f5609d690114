import { concatBytes } from "../../common/bytes.ts";
import { ShareFetch } from "../../protocol/apis/share-fetch.ts";
import { refuse } from "../model/refusal.ts";
import type { Acquisition, SharePartition } from "../model/share/share-partition.ts";
import { CLOSING, keyOf, OPENING, type SessionKey, type TopicIdPartition } from "../model/share/share-sessions.ts";
import { type Call, failure, handle } from "./handler.ts";
import { LeaderHints } from "./leader-hints.ts";
import {
  acknowledge,
  acknowledgedIn,
  byTopicId,
  groupsOf,
  lockDurationMs,
  partitionsIn,
  sessionKeyOf,
} from "./share-call.ts";

type Request = ReturnType<typeof ShareFetch.request.decode>;
type Result = ReturnType<typeof acquireAll>[number];

const RECORD_LIMIT = 1;

export const shareFetch = handle(ShareFetch, {
  groupsOf,
  topicsOf: ({ groupId, memberId, topics }, { model, brokerId }) => [
    ...topics,
    ...model.shareSessionsOf(brokerId).partitionsOf({ groupId: groupId ?? "", memberId: memberId ?? "" }),
  ],
  async answer(request, call) {
    const acknowledged = acknowledgedIn(request);
    let key: SessionKey;
    try {
      key = sessionKeyOf(request, call);
      updateSession(request, key, acknowledged.length > 0, call);
    } catch (error) {
      return failure(error);
    }
    const sessions = call.model.shareSessionsOf(call.brokerId);
    const results = new Map<string, TopicIdPartition>();
    for (const part of acknowledged) {
      const { errorCode, errorMessage } = acknowledge(request, key, part, call);
      const result = { ...part, acknowledgeErrorCode: errorCode, acknowledgeErrorMessage: errorMessage };
      results.set(keyOf(part), result);
    }
    if (request.shareSessionEpoch === CLOSING) sessions.close(key);
    const wanted = request.maxRecords === 0 || request.maxBytes === 0 ? [] : sessions.partitionsOf(key);
    // The partitions take turns at being first, since the first can use up `maxRecords`.
    wanted.push(...wanted.splice(0, request.shareSessionEpoch % wanted.length));
    const hints = new LeaderHints(call, 1);
    for (const each of await acquireWhenReady(request, key, wanted, call)) {
      const currentLeader = hints.currentLeader(each, each.partitionIndex, each);
      const result = { ...results.get(keyOf(each)), ...each, currentLeader };
      if (isNews(each)) results.set(keyOf(each), result);
    }
    const acquisitionLockTimeoutMs = lockDurationMs(call, key);
    return { acquisitionLockTimeoutMs, responses: byTopicId(results.values()), nodeEndpoints: hints.nodeEndpoints };
  },
});

function updateSession(request: Request, key: SessionKey, hasAcknowledgements: boolean, call: Call): void {
  const { shareSessionEpoch: epoch, maxBytes, minBytes, maxRecords, maxWaitMs } = request;
  const sessions = call.model.shareSessionsOf(call.brokerId);
  if (request.isRenewAck && [maxBytes, minBytes, maxRecords, maxWaitMs].some((limit) => limit !== 0))
    refuse("INVALID_REQUEST", "With IsRenewAck, MaxBytes, MinBytes, MaxRecords and MaxWaitMs must be 0.");
  if (epoch !== OPENING) sessions.continue(key, epoch);
  else if (hasAcknowledgements) refuse("INVALID_REQUEST", "A request that opens a session cannot acknowledge.");
  else sessions.open(key, call.disconnected);
  const forgotten = request.forgottenTopicsData.flatMap(({ topicId, partitions }) =>
    partitions.map((partitionIndex) => ({ topicId, partitionIndex })),
  );
  if (epoch !== CLOSING) sessions.update(key, partitionsIn(request), epoch === OPENING ? [] : forgotten);
}

function sharePartitionOf(wanted: TopicIdPartition, { groupId }: SessionKey, call: Call): SharePartition {
  const partition = call.model.topics.partition(wanted, wanted.partitionIndex).checkLeader(call.brokerId);
  const found = call.model.groups.sharePartition(groupId, partition);
  return found ?? refuse("INVALID_REQUEST", `No member of group ${groupId} has been assigned this partition.`);
}

function acquireAll(request: Request, key: SessionKey, all: readonly TopicIdPartition[], call: Call) {
  let { maxRecords } = request;
  const limits = {
    batchSize: request.batchSize,
    isRecordLimit: request.shareAcquireMode === RECORD_LIMIT,
    maxBytes: Math.min(request.maxBytes, call.model.configs.number("fetch.max.bytes")) / all.length,
  };
  return all.map((wanted) => {
    const acquire = (): { records?: Uint8Array; acquiredRecords?: ReturnType<typeof inRanges> } => {
      const sharePartition = sharePartitionOf(wanted, key, call);
      const acquired = sharePartition.acquire(key.memberId, { ...limits, maxRecords });
      if (!acquired) return {};
      maxRecords -= acquired.length;
      const [first, last] = [acquired[0], acquired.at(-1)];
      const batches = first && last ? [...sharePartition.partition.log.batches(first.offset, last.offset + 1)] : [];
      return { records: concatBytes(batches.map(({ bytes }) => bytes)), acquiredRecords: inRanges(acquired) };
    };
    return { ...wanted, ...call.attempt(acquire, { topic: wanted }) };
  });
}

function isNews({ errorCode, acquiredRecords }: Result): boolean {
  return errorCode !== 0 || acquiredRecords !== undefined;
}

/** The long poll: it ends with a record, an error, or the time. */
async function acquireWhenReady(request: Request, key: SessionKey, all: readonly TopicIdPartition[], call: Call) {
  const { timers, clock } = call.model;
  const deadline = clock.now() + request.maxWaitMs;
  for (;;) {
    const results = acquireAll(request, key, all, call);
    if (all.length === 0 || results.some(isNews) || clock.now() >= deadline) return results;
    const watched = all.map((wanted) => sharePartitionOf(wanted, key, call));
    await new Promise<void>((resolve) => {
      const wake = () => {
        timers.clear(call);
        for (const cancel of watching) cancel();
        resolve();
      };
      const watching = watched.flatMap(({ watchers, partition }) => [watchers.add(wake), partition.watchers.add(wake)]);
      timers.set(call, deadline - clock.now(), wake);
    });
  }
}

function inRanges(acquired: readonly Acquisition[]) {
  const ranges: { firstOffset: bigint; lastOffset: bigint; deliveryCount: number }[] = [];
  for (const { offset, deliveryCount } of acquired) {
    const last = ranges.at(-1);
    if (last?.lastOffset === BigInt(offset - 1) && last.deliveryCount === deliveryCount) last.lastOffset++;
    else ranges.push({ firstOffset: BigInt(offset), lastOffset: BigInt(offset), deliveryCount });
  }
  return ranges;
}
