import { copyOf } from "../../common/bytes.ts";
import { JoinGroup } from "../../protocol/apis/join-group.ts";
import { MemberIdRequired } from "../model/groups/classic-member.ts";
import { refuse } from "../model/refusal.ts";
import { checkNamedGroup, failure, handle } from "./handler.ts";

export const joinGroup = handle(JoinGroup, {
  groupsOf: ({ groupId }) => [groupId],
  async answer(request, call) {
    const { model, version } = call;
    const { groupId, memberId, sessionTimeoutMs } = request;
    try {
      call.checkScript();
      checkNamedGroup(call, groupId);
      const [min, max] = [
        model.configs.number("group.min.session.timeout.ms"),
        model.configs.number("group.max.session.timeout.ms"),
      ];
      if (sessionTimeoutMs < min || sessionTimeoutMs > max) refuse("INVALID_SESSION_TIMEOUT");
      return await model.groups.classicToJoin(groupId, memberId === "").join({
        ...request,
        ...call.client,
        protocols: request.protocols.map(({ name, metadata }) => ({ name, metadata: copyOf(metadata) })),
        rebalanceTimeoutMs: version === 0 ? sessionTimeoutMs : request.rebalanceTimeoutMs,
        needsKnownMemberId: version >= 4,
        canSkipAssignment: version >= 9,
      });
    } catch (error) {
      const status = failure(error);
      const echoed = status.refusal?.error.includes("COORDINATOR") ? "" : memberId;
      return {
        ...status,
        protocolName: version >= 7 ? null : "",
        memberId: error instanceof MemberIdRequired ? error.memberId : echoed,
      };
    }
  },
});
