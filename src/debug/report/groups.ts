import { errorCodes } from "../../protocol/error-codes.ts";
import { type Exchange, type Frame, requestOf, responseOf } from "../wire/frame.ts";
import { describeErrorCode } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { ClassicGroupTracker } from "./classic-group-tracker.ts";
import { ConsumerGroupTracker } from "./consumer-group-tracker.ts";
import { Group } from "./group.ts";

const CLASSIC_APIS = ["JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup"];

/** Routes each membership frame to the tracker of its group. */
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

  onFrame(frame: Frame): void {
    if (frame.direction === "request") this.#trackerOf(frame)?.onRequest(frame);
  }

  onExchange({ request, response }: Exchange): void {
    if (request && response?.body) this.#trackerOf(request)?.onResponse(request, response);
    if (!request) return;
    const heartbeat = requestOf("Heartbeat", request) ?? requestOf("ConsumerGroupHeartbeat", request);
    const member = heartbeat && this.#trackers.get(heartbeat.groupId)?.group.find(heartbeat.memberId);
    if (member) member.heartbeatError = heartbeatErrorOf(response);
    // An evicted member often learns of its eviction from a commit.
    const commit = requestOf("OffsetCommit", request);
    const errorCode = responseOf("OffsetCommit", response)?.topics[0]?.partitions[0]?.errorCode;
    if (commit && errorCode === errorCodes.UNKNOWN_MEMBER_ID)
      this.#trackers.get(commit.groupId)?.group.onUnknownMember(commit.memberId, request);
  }

  #trackerOf({ api, body }: Frame): ClassicGroupTracker | ConsumerGroupTracker | undefined {
    const isClassic = CLASSIC_APIS.includes(api);
    if (!body || (!isClassic && api !== "ConsumerGroupHeartbeat")) return undefined;
    const { groupId } = body as { groupId: string };
    let trackers = this.#trackers.get(groupId);
    if (!trackers) {
      const group = new Group(groupId);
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
