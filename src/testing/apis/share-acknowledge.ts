import { ShareAcknowledge } from "../../protocol/apis/share-acknowledge.ts";
import { refuse } from "../model/refusal.ts";
import { CLOSING, OPENING } from "../model/share/share-sessions.ts";
import { handle, outcomeOf } from "./handler.ts";
import { LeaderHints } from "./leader-hints.ts";
import { acknowledge, acknowledgedIn, byTopicId, groupsOf, lockDurationMs, sessionKeyOf } from "./share-call.ts";

export const shareAcknowledge = handle(ShareAcknowledge, {
  groupsOf,
  topicsOf: ({ topics }) => topics,
  answer: (request, call) =>
    outcomeOf(() => {
      const key = sessionKeyOf(request, call);
      const sessions = call.model.shareSessionsOf(call.brokerId);
      if (request.shareSessionEpoch === OPENING) refuse("INVALID_SHARE_SESSION_EPOCH");
      sessions.continue(key, request.shareSessionEpoch);
      const hints = new LeaderHints(call, 1);
      const results = acknowledgedIn(request).map((part) => {
        const status = acknowledge(request, key, part, call);
        return { ...part, ...status, currentLeader: hints.currentLeader(part, part.partitionIndex, status) };
      });
      if (request.shareSessionEpoch === CLOSING) sessions.close(key);
      const acquisitionLockTimeoutMs = lockDurationMs(call, key);
      return { acquisitionLockTimeoutMs, responses: byTopicId(results), nodeEndpoints: hints.nodeEndpoints };
    }),
});
