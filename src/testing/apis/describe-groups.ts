import { DescribeGroups } from "../../protocol/apis/describe-groups.ts";
import { refuse } from "../model/refusal.ts";
import { checkGroupCoordinator, handle, operationsOn } from "./handler.ts";

const NOT_FOUND_SINCE = 6;

export const describeGroups = handle(DescribeGroups, {
  groupsOf: ({ groups }) => groups,
  answer({ groups, includeAuthorizedOperations }, call) {
    const describe = (groupId: string) => {
      checkGroupCoordinator(call, groupId);
      const group = call.model.groups.get(groupId).membership;
      if (group.type !== "classic") refuse("GROUP_ID_NOT_FOUND", `Group ${groupId} is not a classic group.`);
      const isStable = group.state === "Stable";
      return {
        groupState: group.state,
        protocolType: group.protocolType,
        protocolData: isStable ? (group.protocolName ?? "") : "",
        members: group.members.map((member) => ({
          ...member.join,
          memberId: member.id,
          memberMetadata: isStable ? member.metadataFor(group.protocolName) : undefined,
          memberAssignment: member.assignment,
        })),
      };
    };
    return {
      groups: groups.map((groupId) => {
        const { refusal, ...outcome } = call.attempt(() => describe(groupId), { groupId });
        const isDead = refusal?.error === "GROUP_ID_NOT_FOUND";
        const isOld = call.version < NOT_FOUND_SINCE;
        const errorCode = isDead && isOld ? 0 : outcome.errorCode;
        return {
          groupId,
          groupState: isDead ? "Dead" : "",
          ...outcome,
          errorCode,
          errorMessage: isOld ? null : outcome.errorMessage,
          authorizedOperations: operationsOn("group", includeAuthorizedOperations && errorCode === 0),
        };
      }),
    };
  },
});
