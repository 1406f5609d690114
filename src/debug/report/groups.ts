import { errorCodes } from "../../protocol/error-codes.ts";
import { type Exchange, type Frame, requestOf, responseOf } from "../wire/frame.ts";
import { describeErrorCode } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { ClassicStory } from "./classic-story.ts";
import { ConsumerStory } from "./consumer-story.ts";
import { Group } from "./group.ts";

const CLASSIC_APIS = ["JoinGroup", "SyncGroup", "Heartbeat", "LeaveGroup"];

/** Hands each frame about membership to the story of its group. */
export class Groups {
  readonly #names: TopicNames;
  readonly #stories = new Map<string, { group: Group; classic: ClassicStory; consumer: ConsumerStory }>();

  constructor(names: TopicNames) {
    this.#names = names;
  }

  get all(): Group[] {
    return [...this.#stories.values()].map(({ group }) => group);
  }

  onFrame(frame: Frame): void {
    if (frame.direction === "request") this.#storyOf(frame)?.onRequest(frame);
  }

  onExchange({ request, response }: Exchange): void {
    if (request && response?.body) this.#storyOf(request)?.onAnswer(request, response);
    if (!request) return;
    const heartbeat = requestOf("Heartbeat", request) ?? requestOf("ConsumerGroupHeartbeat", request);
    const member = heartbeat && this.#stories.get(heartbeat.groupId)?.group.find(heartbeat.memberId);
    if (member) member.obstacle = obstacleIn(response);
    // A commit is often the first thing that an evicted member tries.
    const commit = requestOf("OffsetCommit", request);
    const errorCode = responseOf("OffsetCommit", response)?.topics[0]?.partitions[0]?.errorCode;
    if (commit && errorCode === errorCodes.UNKNOWN_MEMBER_ID)
      this.#stories.get(commit.groupId)?.group.disown(commit.memberId, request);
  }

  #storyOf({ api, body }: Frame): ClassicStory | ConsumerStory | undefined {
    const isClassic = CLASSIC_APIS.includes(api);
    if (!body || (!isClassic && api !== "ConsumerGroupHeartbeat")) return undefined;
    const { groupId } = body as { groupId: string };
    let stories = this.#stories.get(groupId);
    if (!stories) {
      const group = new Group(groupId);
      stories = { group, classic: new ClassicStory(group), consumer: new ConsumerStory(group, this.#names) };
      this.#stories.set(groupId, stories);
    }
    return isClassic ? stories.classic : stories.consumer;
  }
}

function obstacleIn(heartbeatResponse: Frame | undefined): string | undefined {
  const code = (heartbeatResponse?.body as { errorCode: number } | null | undefined)?.errorCode;
  if (code === undefined) return "no answer";
  return code === errorCodes.NONE || code === errorCodes.REBALANCE_IN_PROGRESS ? undefined : describeErrorCode(code);
}
