// What ShareFetch and ShareAcknowledge have in common.
import { groupBy } from "../../common/topic-partition.ts";
import { refuse } from "../model/refusal.ts";
import { type AcknowledgementBatch, REJECT, RENEW } from "../model/share/share-partition.ts";
import type { SessionKey, TopicIdPartition } from "../model/share/share-sessions.ts";
import type { Call, Status } from "./handler.ts";

const MAX_MEMBER_ID_LENGTH = 36;
const RENEW_SINCE = 2;

interface ShareRequest {
  readonly groupId: string | null;
  readonly memberId: string | null;
  readonly isRenewAck: boolean;
  readonly topics: readonly {
    readonly topicId: string;
    readonly partitions: readonly { partitionIndex: number; acknowledgementBatches: readonly AcknowledgementBatch[] }[];
  }[];
}

export function groupsOf({ groupId }: ShareRequest): string[] {
  return groupId === null ? [] : [groupId];
}

export function partitionsIn({ topics }: ShareRequest) {
  return topics.flatMap(({ topicId, partitions }) => partitions.map((each) => ({ topicId, ...each })));
}

export function acknowledgedIn(request: ShareRequest) {
  return partitionsIn(request).filter(({ acknowledgementBatches }) => acknowledgementBatches.length > 0);
}

export function byTopicId<T extends TopicIdPartition>(partitions: Iterable<T>) {
  return [...groupBy(partitions, ({ topicId }) => topicId)].map(([topicId, partitions]) => ({ topicId, partitions }));
}

/** A scripted error of the session, or of the group, is the whole response's. Any other is each partition's. */
export function sessionKeyOf({ groupId, memberId }: ShareRequest, { scriptedError, checkScript }: Call): SessionKey {
  if (/SHARE_SESSION|GROUP|MEMBER/.test(scriptedError ?? "")) checkScript();
  if (groupId === null) refuse("INVALID_REQUEST", "The request has no group id.");
  if (!memberId || memberId.length > MAX_MEMBER_ID_LENGTH)
    refuse("INVALID_REQUEST", `A member id must have 1 to ${MAX_MEMBER_ID_LENGTH} characters.`);
  return { groupId, memberId };
}

export function lockDurationMs({ model }: Call, { groupId }: SessionKey): number {
  return model.configs.numberOfGroup(groupId, "share.record.lock.duration.ms");
}

export function acknowledge(
  { isRenewAck }: ShareRequest,
  { groupId, memberId }: SessionKey,
  part: ReturnType<typeof partitionsIn>[number],
  { model, brokerId, version, attempt }: Call,
): Status {
  const work = () => {
    model.topics.get(part);
    checkBatches(part.acknowledgementBatches, isRenewAck && version >= RENEW_SINCE);
    const partition = model.topics.partition(part, part.partitionIndex);
    // Kafka looks only among the share-partitions that it has loaded, and unloads one when it learns of a new leader.
    // Before it learns, its write is fenced and it answers NOT_LEADER_OR_FOLLOWER. Here every broker knows at once.
    const loaded = partition.leaderId === brokerId ? model.groups.sharePartition(groupId, partition) : undefined;
    (loaded ?? refuse("UNKNOWN_TOPIC_OR_PARTITION")).acknowledge(memberId, part.acknowledgementBatches);
  };
  return attempt(work, { topic: part });
}

function checkBatches(batches: readonly AcknowledgementBatch[], mayRenew: boolean): void {
  let previousEnd = -1n;
  for (const { firstOffset, lastOffset, acknowledgeTypes: types } of batches) {
    const isValid =
      firstOffset <= lastOffset &&
      firstOffset >= previousEnd &&
      (types.length === 1 || BigInt(types.length) === lastOffset - firstOffset + 1n) &&
      types.every((type) => type >= 0 && type <= (mayRenew ? RENEW : REJECT));
    if (!isValid) refuse("INVALID_REQUEST");
    previousEnd = lastOffset;
  }
}
