import { Heartbeat } from "../../protocol/apis/heartbeat.ts";
import { checkNamedGroup, handle } from "./handler.ts";

export const heartbeat = handle(Heartbeat, {
  groupsOf: ({ groupId }) => [groupId],
  answer: ({ groupId, generationId, ...claim }, call) =>
    call.attempt(() => {
      checkNamedGroup(call, groupId);
      call.model.groups.classic(groupId).heartbeat({ ...claim, generationIdOrMemberEpoch: generationId });
    }),
});
