import { ConsumerGroupDescribe } from "../../protocol/apis/consumer-group-describe.ts";
import { assignmentOf } from "./consumer-group-heartbeat.ts";
import { checkNamedGroup, handle, operationsOn } from "./handler.ts";

const [CLASSIC_MEMBER, CONSUMER_MEMBER] = [0, 1];

export const consumerGroupDescribe = handle(ConsumerGroupDescribe, {
  groupsOf: ({ groupIds }) => groupIds,
  answer({ groupIds, includeAuthorizedOperations }, call) {
    const describe = (groupId: string) => {
      checkNamedGroup(call, groupId);
      const { state, epoch, assignmentEpoch, assignorName, members } = call.model.groups.consumer(groupId);
      return {
        groupState: state,
        groupEpoch: epoch,
        assignmentEpoch,
        assignorName,
        authorizedOperations: operationsOn("group", includeAuthorizedOperations),
        members: members.map((member) => ({
          ...member.client,
          memberId: member.id,
          instanceId: member.instanceId,
          rackId: member.rackId,
          memberEpoch: member.epoch,
          subscribedTopicNames: member.topicNames,
          subscribedTopicRegex: member.regex,
          assignment: assignmentOf([...member.assigned.keys(), ...member.revoking.keys()]),
          targetAssignment: assignmentOf(member.target),
          memberType: member.classic ? CLASSIC_MEMBER : CONSUMER_MEMBER,
        })),
      };
    };
    return { groups: groupIds.map((groupId) => ({ groupId, ...call.attempt(() => describe(groupId), { groupId }) })) };
  },
});
