import { throwIfError } from "../../cluster/broker-error.ts";
import { hasCode, type KafkaError, messageOf } from "../../common/errors.ts";
import type { RequestBody } from "../../network/network-client.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerGroupHeartbeat } from "../../protocol/apis/consumer-group-heartbeat.ts";
import type { LeaveGroup } from "../../protocol/apis/leave-group.ts";
import type { ShareGroupHeartbeat } from "../../protocol/apis/share-group-heartbeat.ts";
import type { GroupParts } from "./membership.ts";

/**
 * Tells the coordinator that a member is going, and follows it once if it has moved. Never fails: if the request does
 * not arrive, the group only waits for the session to end.
 */
export function sendLeave<A extends typeof LeaveGroup | typeof ConsumerGroupHeartbeat | typeof ShareGroupHeartbeat>(
  { coordinator, cluster }: Pick<GroupParts, "coordinator" | "cluster">,
  request: { api: A; body: RequestBody<A> },
): RequestFuture<void> {
  const send = () =>
    coordinator.send({ ...request, handle: ({ errorCode }, operation) => throwIfError(errorCode, operation) });
  const giveUp = (error: unknown) =>
    cluster.context.log.info(
      `The request to leave the group failed, so the group may wait for the session timeout. ${messageOf(error)}`,
    );
  const done = () => {};
  return send().compose(done, (error) =>
    hasCode(error, "NOT_COORDINATOR", "NETWORK_EXCEPTION") ? send().compose(done, giveUp) : giveUp(error),
  );
}

/** Tells the caller that the group has evicted this member. Returns the reason in short. */
export function announceEviction({ rebalancer, cluster, report }: GroupParts, error: KafkaError): string {
  if (rebalancer.held.length > 0)
    cluster.context.log.warn(
      `The coordinator removed this consumer from the group, so its partitions are lost. ${error.message}`,
    );
  // Joining again would fence the other consumer, which would then fence this one, and so on.
  if (error.code === "FENCED_INSTANCE_ID") report(error, true);
  return `the coordinator answered ${error.code}`;
}
