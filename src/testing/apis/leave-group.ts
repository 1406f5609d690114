import { LeaveGroup } from "../../protocol/apis/leave-group.ts";
import { refuse } from "../model/refusal.ts";
import { checkNamedGroup, handle, outcomeOf } from "./handler.ts";

export const leaveGroup = handle(LeaveGroup, {
  groupsOf: ({ groupId }) => [groupId],
  answer({ groupId, memberId, members: listed }, call) {
    const { errorCode, members = [] } = call.attempt(() => {
      checkNamedGroup(call, groupId);
      const membership = call.model.groups.find(groupId)?.membership;
      const group = membership?.type === "share" ? undefined : membership;
      const members = (call.version >= 3 ? listed : [{ memberId, groupInstanceId: null }]).map((member) => ({
        ...member,
        ...outcomeOf(() => (group ?? refuse("UNKNOWN_MEMBER_ID")).leave(member)),
      }));
      if (members.some(({ errorCode }) => errorCode === 0)) group?.rebalance();
      return { members };
    });
    return call.version >= 3 ? { errorCode, members } : { errorCode: errorCode || members[0]?.errorCode };
  },
});
