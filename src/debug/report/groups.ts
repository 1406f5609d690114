import { errorCodes } from "../../protocol/error-codes.ts";
import { nextOffsetOf } from "../wire/batches.ts";
import { type Exchange, type Frame, requestOf, responseOf } from "../wire/frame.ts";
import { describeErrorCode } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { ClassicGroupTracker } from "./classic-group-tracker.ts";
import { ConsumerGroupTracker } from "./consumer-group-tracker.ts";
import type { Fetched } from "./fetch-sessions.ts";
import { Group } from "./group.ts";

const CLASSIC_APIS = ["JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup"];
const HEARTBEAT_APIS = ["Heartbeat", "ConsumerGroupHeartbeat", "ShareGroupHeartbeat"];

/** Routes each membership frame to the tracker of its group, and each fetch and commit to its member. */
export class Groups {
  readonly #names: TopicNames;
  readonly #trackers = new Map<
    string,
    { group: Group; classic: ClassicGroupTracker; consumer: ConsumerGroupTracker }
  >();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  get all(): Group[] {
    return [...this.#trackers.values()].map(({ group }) => group);
  }

  find(id: string): Group | undefined {
    return this.#trackers.get(id)?.group;
  }

  onFrame(frame: Frame): void {
    if (frame.direction === "request") this.#trackerOf(frame)?.onRequest(frame);
  }

  onExchange({ request, response }: Exchange): void {
    if (!request?.body) return;
    if (response?.body) this.#trackerOf(request)?.onResponse(request, response);
    if (request.api === "OffsetCommit") this.#onCommit(request, response);
    if (!HEARTBEAT_APIS.includes(request.api)) return;
    const { groupId, memberId } = request.body as { groupId: string; memberId: string };
    const member = this.find(groupId)?.find(memberId);
    if (member) member.heartbeatError = heartbeatErrorOf(response);
  }

  /** A fetch does not name its member, so it is known by its client id and its partitions. */
  onFetch({ request, answeredAt, offsets, answers }: Fetched): void {
    for (const { group } of this.#trackers.values()) {
      const namesakes = (!group.isShareGroup && group.clients.get(request.clientId)) || [];
      for (const { members } of namesakes) {
        const member = members.at(-1);
        if (!member || member.isGone) continue;
        const isOwn = (partition: string) => member.assigned?.has(partition) ?? namesakes.length === 1;
        if (namesakes.length === 1 || [...offsets.keys()].some(isOwn)) member.lastFetchAt = request.time;
        for (const { partition, offset, answer } of answers) {
          const to = isOwn(partition) ? nextOffsetOf(answer.records) : undefined;
          if (to !== undefined) member.onDelivery(partition, offset, to, answeredAt);
        }
      }
    }
  }

  #onCommit(request: Frame, response: Frame | undefined): void {
    const commit = requestOf("OffsetCommit", request);
    const errorCode = responseOf("OffsetCommit", response)?.topics[0]?.partitions[0]?.errorCode;
    const group = commit && this.find(commit.groupId);
    const member = commit && group?.find(commit.memberId);
    if (!group || !member || errorCode === undefined) return;
    // An evicted member often learns of its eviction from a commit.
    if (errorCode === errorCodes.UNKNOWN_MEMBER_ID) group.onUnknownMember(commit.memberId, request);
    if (errorCode !== errorCodes.NONE) member.refusedCommits++;
    for (const topic of errorCode === errorCodes.NONE ? commit.topics : []) {
      for (const { partitionIndex, committedOffset } of topic.partitions)
        member.onCommit(this.#names.ofPartition(topic, partitionIndex), committedOffset);
    }
  }

  #trackerOf({ api, body }: Frame): ClassicGroupTracker | ConsumerGroupTracker | undefined {
    const isClassic = CLASSIC_APIS.includes(api);
    if (!body || (!isClassic && !HEARTBEAT_APIS.includes(api))) return undefined;
    const { groupId } = body as { groupId: string };
    let trackers = this.#trackers.get(groupId);
    if (!trackers) {
      const group = new Group(groupId, api === "ShareGroupHeartbeat");
      trackers = {
        group,
        classic: new ClassicGroupTracker(group),
        consumer: new ConsumerGroupTracker(group, this.#names),
      };
      this.#trackers.set(groupId, trackers);
    }
    return isClassic ? trackers.classic : trackers.consumer;
  }
}

function heartbeatErrorOf(heartbeatResponse: Frame | undefined): string | undefined {
  const code = (heartbeatResponse?.body as { errorCode: number } | null | undefined)?.errorCode;
  if (code === undefined) return "no answer";
  return code === errorCodes.NONE || code === errorCodes.REBALANCE_IN_PROGRESS ? undefined : describeErrorCode(code);
}
