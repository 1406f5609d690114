import { SyncGroup } from "../../protocol/apis/sync-group.ts";
import { refuse } from "../model/refusal.ts";
import { checkNamedGroup, failure, handle } from "./handler.ts";

export const syncGroup = handle(SyncGroup, {
  groupsOf: ({ groupId }) => [groupId],
  async answer({ groupId, generationId, assignments, ...claim }, call) {
    try {
      call.checkScript();
      if (call.version >= 5 && (claim.protocolType === null || claim.protocolName === null))
        refuse("INCONSISTENT_GROUP_PROTOCOL");
      checkNamedGroup(call, groupId);
      const group = call.model.groups.classic(groupId);
      const byMember = new Map(assignments.map(({ memberId, assignment }) => [memberId, assignment]));
      const assignment = await group.sync({ ...claim, generationIdOrMemberEpoch: generationId }, byMember);
      return { protocolType: group.protocolType, protocolName: group.protocolName, assignment };
    } catch (error) {
      return failure(error);
    }
  },
});
