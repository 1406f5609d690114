import { throwIfError } from "../../cluster/broker-error.ts";
import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { ConsumerGroupDescribe } from "../../protocol/apis/consumer-group-describe.ts";
import { DescribeGroups } from "../../protocol/apis/describe-groups.ts";
import { consumerProtocol } from "../../protocol/consumer-protocol.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import { type Subscription, sameTopics } from "../subscription.ts";
import type { Membership } from "./membership.ts";

export interface WholeAssignmentParts {
  readonly cluster: ConsumerCluster;
  readonly coordinator: Coordinator;
  readonly subscription: Subscription;
  readonly assignment: Assignment;
  readonly membership: Membership;
}

/**
 * Completes once none of `partitions` is on its way to this member. Under KIP-429 and KIP-848, a member gets a partition
 * only after its old owner has let go, and nothing tells it that more are coming. So the coordinator is asked.
 */
export function awaitWholeAssignment(
  parts: WholeAssignmentParts,
  partitions: readonly TopicPartition[],
  signal: AbortSignal,
): RequestFuture<void> {
  const { calls, context } = parts.cluster;
  const { settings, log } = context;
  const isClassic = settings["group.protocol"] === "classic";
  const isEager = isClassic && !settings["partition.assignment.strategy"].every(({ cooperative }) => cooperative);
  const attempt = () => {
    if (isEager || partitions.every((partition) => parts.assignment.get(partition)))
      return RequestFuture.success(undefined);
    return (isClassic ? areAllOwned(parts, partitions) : hasWholeTarget(parts)).compose((isWhole) => {
      if (!isWhole) throw new KafkaError("REBALANCE_IN_PROGRESS", "Partitions are still moving.", { retriable: true });
    });
  };
  const what = "Waiting for the group's assignment";
  // A group waits no longer than this for a member to let go.
  const timeoutMs = settings["max.poll.interval.ms"];
  return calls.run({ what, attempt, timeoutMs, signal, isInternal: true }).compose(
    () => {},
    (error) => {
      if (!hasCode(error, "ABORTED", "CLOSED"))
        log.warn(`untilEnd ends with the partitions that this member has now. ${messageOf(error)}`);
    },
  );
}

/** Between the two rounds of a cooperative rebalance, the partitions that move have no owner. */
function areAllOwned({ coordinator }: WholeAssignmentParts, partitions: readonly TopicPartition[]) {
  return coordinator.send({
    api: DescribeGroups,
    body: { groups: [coordinator.key] },
    handle({ groups: [group] }, operation) {
      throwIfError(group?.errorCode ?? 0, operation);
      if (group?.groupState !== "Stable") return false;
      const owned = new Set(
        group.members
          .filter(({ memberAssignment }) => memberAssignment.length > 0)
          .flatMap(({ memberAssignment }) => consumerProtocol.assignment.decode(memberAssignment).assignedPartitions)
          .flatMap(({ topic, partitions }) => partitions.map((partition) => nameOf({ topic, partition }))),
      );
      return partitions.every((partition) => owned.has(nameOf(partition)));
    },
  });
}

function hasWholeTarget({ coordinator, subscription, assignment, membership }: WholeAssignmentParts) {
  return coordinator.send({
    api: ConsumerGroupDescribe,
    body: { groupIds: [coordinator.key] },
    handle({ groups: [group] }, operation) {
      throwIfError(group?.errorCode ?? 0, operation);
      const member = group?.members.find(({ memberId }) => memberId === membership.generation?.memberId);
      return (
        member !== undefined &&
        group?.assignmentEpoch === group?.groupEpoch &&
        sameTopics(member.subscribedTopicNames.toSorted(), subscription.topics ?? []) &&
        member.targetAssignment.topicPartitions.every(({ topicName: topic, partitions }) =>
          partitions.every((partition) => assignment.get({ topic, partition })),
        )
      );
    },
  });
}
