import { throwIfError } from "../../../cluster/broker-error.ts";
import { hasCode, KafkaError } from "../../../common/errors.ts";
import type { RequestFuture } from "../../../network/request-future.ts";
import { Heartbeat } from "../../../protocol/apis/heartbeat.ts";
import { LeaveGroup } from "../../../protocol/apis/leave-group.ts";
import { errorCodes } from "../../../protocol/error-codes.ts";
import type { Generation } from "../../offsets/group-member.ts";
import { sendLeave } from "../leave.ts";
import type { GroupParts } from "../membership.ts";

/** Cuts the reason for a join or a leave to the length that a broker logs. */
export function shorten(reason: string): string {
  return reason.slice(0, 255);
}

/** Says whether the group has begun a rebalance. */
export function sendHeartbeat(parts: GroupParts, generation: Generation): RequestFuture<boolean> {
  const { coordinator, cluster, heartbeats } = parts;
  const groupInstanceId = cluster.context.settings["group.instance.id"];
  return coordinator
    .send({
      api: Heartbeat,
      timeoutMs: heartbeats.timeoutMs,
      body: { groupId: coordinator.key, ...generation, groupInstanceId },
      handle({ errorCode }, operation) {
        if (errorCode === errorCodes.REBALANCE_IN_PROGRESS) return true;
        throwIfError(errorCode, operation);
        return false;
      },
    })
    .compose(
      (hasBegun) => hasBegun,
      (error) => {
        // As in Java, a broker's transient fault fails one heartbeat, and not the caller's read.
        if (!hasCode(error, "UNKNOWN_SERVER_ERROR")) throw error;
        throw new KafkaError(error.code, error.message, { retriable: true });
      },
    );
}

export function sendLeaveGroup(parts: GroupParts, memberId: string, reason: string): RequestFuture<void> {
  const groupId = parts.coordinator.key;
  return sendLeave(parts, {
    api: LeaveGroup,
    body: (version) =>
      version >= 3 ? { groupId, members: [{ memberId, reason: shorten(reason) }] } : { groupId, memberId },
  });
}
