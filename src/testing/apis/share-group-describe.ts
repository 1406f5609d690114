import { ShareGroupDescribe } from "../../protocol/apis/share-group-describe.ts";
import { assignmentOf } from "./consumer-group-heartbeat.ts";
import { checkNamedGroup, handle, operationsOn } from "./handler.ts";

export const shareGroupDescribe = handle(ShareGroupDescribe, {
  groupsOf: ({ groupIds }) => groupIds,
  answer({ groupIds, includeAuthorizedOperations }, call) {
    const describe = (groupId: string) => {
      checkNamedGroup(call, groupId);
      const { state, epoch, members } = call.model.groups.share(groupId);
      return {
        groupState: state,
        groupEpoch: epoch,
        assignmentEpoch: epoch,
        assignorName: "simple",
        authorizedOperations: operationsOn("group", includeAuthorizedOperations),
        members: members.map((member) => ({
          ...member.client,
          memberId: member.id,
          rackId: member.rackId,
          memberEpoch: member.epoch,
          subscribedTopicNames: member.topicNames,
          assignment: assignmentOf(member.assigned),
        })),
      };
    };
    return { groups: groupIds.map((groupId) => ({ groupId, ...call.attempt(() => describe(groupId), { groupId }) })) };
  },
});
