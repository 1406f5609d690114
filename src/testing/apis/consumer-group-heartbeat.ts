import { groupBy } from "../../common/topic-partition.ts";
import { ConsumerGroupHeartbeat } from "../../protocol/apis/consumer-group-heartbeat.ts";
import { randomUuid } from "../model/environment.ts";
import { ASSIGNORS } from "../model/groups/assignors.ts";
import { JOINING, LEAVING_FOR_NOW } from "../model/groups/consumer-member.ts";
import { compileTopicPattern } from "../model/groups/topic-pattern.ts";
import type { Partition } from "../model/partition.ts";
import { refuse } from "../model/refusal.ts";
import { checkGroupCoordinator, handle } from "./handler.ts";

export const consumerGroupHeartbeat = handle(ConsumerGroupHeartbeat, {
  groupsOf: ({ groupId }) => [groupId],
  answer: (request, call) =>
    call.attempt(() => {
      const { groups } = call.model;
      const { groupId, memberEpoch, subscribedTopicRegex } = request;
      checkRequest(request, call.version);
      checkGroupCoordinator(call, groupId);
      if (subscribedTopicRegex && memberEpoch >= JOINING) compileTopicPattern(subscribedTopicRegex);
      const group = memberEpoch === JOINING ? groups.consumerToJoin(groupId) : groups.consumer(groupId);
      const memberId = request.memberId || randomUuid(call.model);
      const { assigned, ...result } = group.heartbeat({ ...request, ...call.client, memberId });
      return { ...result, memberId, assignment: assigned ? assignmentOf(assigned) : null };
    }),
});

export function assignmentOf(partitions: Iterable<Partition>) {
  const topicPartitions = [...groupBy(partitions, ({ topicId }) => topicId)].map(([topicId, ofTopic]) => ({
    topicId,
    topicName: ofTopic[0]?.topic,
    partitions: ofTopic.map(({ partition }) => partition).sort((a, b) => a - b),
  }));
  return { topicPartitions };
}

function checkRequest(request: ReturnType<typeof ConsumerGroupHeartbeat.request.decode>, version: number): void {
  const { memberEpoch, serverAssignor } = request;
  const need = (condition: boolean, message: string) => condition || refuse("INVALID_REQUEST", message);
  // In version 0, the coordinator chooses a new member's id.
  need(request.memberId.trim() !== "" || (version === 0 && memberEpoch === JOINING), "MemberId must not be empty.");
  for (const field of ["groupId", "instanceId", "rackId"] as const)
    need(request[field]?.trim() !== "", `${field} must not be empty.`);
  need(memberEpoch >= LEAVING_FOR_NOW, "MemberEpoch is not valid.");
  need(memberEpoch !== LEAVING_FOR_NOW || request.instanceId !== null, "Only a static member can leave for now.");
  if (memberEpoch === JOINING) {
    need(request.rebalanceTimeoutMs !== -1, "A member that joins must give RebalanceTimeoutMs.");
    need(request.topicPartitions?.length === 0, "A member that joins must give empty TopicPartitions.");
    need(
      (request.subscribedTopicNames ?? request.subscribedTopicRegex) !== null,
      "A member that joins must give its subscription.",
    );
  }
  if (serverAssignor !== null && !ASSIGNORS.has(serverAssignor))
    refuse(
      "UNSUPPORTED_ASSIGNOR",
      `ServerAssignor ${serverAssignor} is not supported. Supported assignors: ${[...ASSIGNORS.keys()].join(", ")}.`,
    );
}
