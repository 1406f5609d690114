import { groupBy } from "../../common/topic-partition.ts";
import { OffsetFetch } from "../../protocol/apis/offset-fetch.ts";
import type { Offsets } from "../model/groups/offsets.ts";
import { refuse } from "../model/refusal.ts";
import type { TopicKey } from "../model/topics.ts";
import { type Call, checkGroupCoordinator, handle, outcomeOf } from "./handler.ts";

type Request = ReturnType<typeof OffsetFetch.request.decode>;
type Topics = readonly { name: string; topicId?: string; partitionIndexes: readonly number[] }[];
type Asked = { groupId: string; memberId?: string | null; memberEpoch?: number; topics: Topics | null };

const NO_OFFSET = { committedOffset: -1n, committedLeaderEpoch: -1, metadata: "" };
/** The errors that Kafka gives for a partition. It gives all others for the group. */
const PARTITION_ERROR = /TOPIC|UNSTABLE_OFFSET_COMMIT/;

const askedIn = (request: Request): Asked[] => (request.groups.length > 0 ? request.groups : [request]);

export const offsetFetch = handle(OffsetFetch, {
  topicsOf: (request, { model }) => askedIn(request).flatMap<TopicKey>(({ topics }) => topics ?? model.topics.all),
  groupsOf: (request) => askedIn(request).map(({ groupId }) => groupId),
  answer(request, call) {
    const answerFor = (asked: Asked) => ({
      groupId: asked.groupId,
      ...outcomeOf(() => fetchOffsets(asked, request.requireStable, call)),
    });
    if (call.version >= 8) return { groups: request.groups.map(answerFor) };
    const { errorCode, topics } = answerFor(request);
    if (call.version >= 2 || errorCode === 0) return { errorCode, topics };
    // Version 1 has no place for the group's error.
    return {
      topics: request.topics?.map(({ name, partitionIndexes }) => ({
        name,
        partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, ...NO_OFFSET, errorCode })),
      })),
    };
  },
});

function fetchOffsets(
  { groupId, memberId = null, memberEpoch = -1, topics }: Asked,
  requireStable: boolean,
  call: Call,
) {
  const { model, scriptedError = "" } = call;
  if (!PARTITION_ERROR.test(scriptedError)) call.checkScript({ groupId });
  checkGroupCoordinator(call, groupId);
  const { membership, offsets } = model.groups.find(groupId) ?? {};
  if (membership?.type === "consumer") membership.checkOffsetFetch(memberId, memberEpoch);
  const find = (topic: TopicKey, index: number) => {
    // An unknown name has no offsets, while an unknown id is an error.
    const partition = (call.version >= 10 ? model.topics.get(topic) : model.topics.find(topic))?.partitions[index];
    if (partition && requireStable && offsets?.isPending(partition)) refuse("UNSTABLE_OFFSET_COMMIT");
    return (partition && offsets?.get(partition)) ?? NO_OFFSET;
  };
  return {
    topics: (topics ?? committedTopics(offsets)).map(({ partitionIndexes, ...topic }) => ({
      ...topic,
      partitions: partitionIndexes.map((partitionIndex) => ({
        partitionIndex,
        ...NO_OFFSET,
        ...call.attempt(() => find(topic, partitionIndex), { topic, groupId }),
      })),
    })),
  };
}

function committedTopics(offsets: Offsets | undefined): Topics {
  return [...groupBy(offsets?.partitions ?? [], ({ topic }) => topic)].map(([name, partitions]) => ({
    name,
    topicId: partitions[0]?.topicId,
    partitionIndexes: partitions.map(({ partition }) => partition),
  }));
}
