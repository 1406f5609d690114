import { SyncGroup } from "../../protocol/apis/sync-group.ts";
import { refuse } from "../model/refusal.ts";
import { checkNamedGroup, failure, handle } from "./handler.ts";

export const syncGroup = handle(SyncGroup, {
  groupsOf: ({ groupId }) => [groupId],
  async answer({ groupId, generationId, ...claim }, call) {
    try {
      call.checkScript();
      if (call.version >= 5 && (claim.protocolType === null || claim.protocolName === null))
        refuse("INCONSISTENT_GROUP_PROTOCOL");
      checkNamedGroup(call, groupId);
      return await call.model.groups.classic(groupId).sync({ ...claim, generationIdOrMemberEpoch: generationId });
    } catch (error) {
      return failure(error);
    }
  },
});
