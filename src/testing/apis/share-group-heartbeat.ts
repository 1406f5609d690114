import { ShareGroupHeartbeat } from "../../protocol/apis/share-group-heartbeat.ts";
import { JOINING, LEAVING } from "../model/groups/consumer-member.ts";
import { refuse } from "../model/refusal.ts";
import { assignmentOf } from "./consumer-group-heartbeat.ts";
import { checkGroupCoordinator, handle } from "./handler.ts";

export const shareGroupHeartbeat = handle(ShareGroupHeartbeat, {
  groupsOf: ({ groupId }) => [groupId],
  answer: (request, call) =>
    call.attempt(() => {
      const { groups } = call.model;
      const { groupId, memberId, memberEpoch } = request;
      for (const field of ["memberId", "groupId", "rackId"] as const)
        if (request[field]?.trim() === "") refuse("INVALID_REQUEST", `${field} must not be empty.`);
      if (memberEpoch < LEAVING) refuse("INVALID_REQUEST", "MemberEpoch is not valid.");
      if (memberEpoch === JOINING && !request.subscribedTopicNames?.length)
        refuse("INVALID_REQUEST", "A member that joins must give its subscription.");
      checkGroupCoordinator(call, groupId);
      const group = memberEpoch === JOINING ? groups.shareToJoin(groupId) : groups.share(groupId);
      const { assigned, ...result } = group.heartbeat(request, call.client);
      return { ...result, memberId, assignment: assigned ? assignmentOf(assigned) : null };
    }),
});
