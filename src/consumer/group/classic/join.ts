import { throwIfError } from "../../../cluster/broker-error.ts";
import type { Cancellation } from "../../../common/cancellation.ts";
import { KafkaError } from "../../../common/errors.ts";
import type { TopicPartition } from "../../../common/topic-partition.ts";
import { flatten } from "../../../common/topic-partition.ts";
import { attempt, whenDone } from "../../../network/futures.ts";
import { RequestFuture } from "../../../network/request-future.ts";
import type { ResponseOf } from "../../../protocol/api.ts";
import { JoinGroup } from "../../../protocol/apis/join-group.ts";
import { SyncGroup } from "../../../protocol/apis/sync-group.ts";
import { consumerProtocol } from "../../../protocol/consumer-protocol.ts";
import { errorCodes } from "../../../protocol/error-codes.ts";
import type { MemberAssignment } from "../../assignors/assignor.ts";
import { nest } from "../../assignors/topic-partitions.ts";
import type { Generation } from "../../offsets/group-member.ts";
import type { GroupParts } from "../membership.ts";
import { type Assignments, assign, countPartitions, readMember } from "./leader.ts";
import { shorten } from "./requests.ts";

const PROTOCOL_TYPE = "consumer";
/** The coordinator answers once the slowest member has joined, or has run out of time. */
const JOIN_MARGIN_MS = 5000;

type Joined = ResponseOf<typeof JoinGroup>;
export type Assigned = MemberAssignment & Generation;

export interface JoinResult {
  readonly assigned: Assigned;
  /** For the leader, what it must watch: a change in these calls for another rebalance. */
  readonly partitionCounts: ReadonlyMap<string, number>;
}

export interface JoinRequest {
  readonly memberId: string;
  readonly topics: readonly string[];
  readonly owned: readonly TopicPartition[];
  readonly generationId: number;
  readonly previous: Assigned | undefined;
  readonly reason: string;
  /** Told as soon as the coordinator has given us an id, and again when it has a generation for it. */
  onJoined(generation: Generation): void;
  /** Told when a JoinGroup without a member id is sent. Only its response says which member it has created. */
  onAnonymousJoin(memberId: RequestFuture<string>): void;
  readonly cancellation: Cancellation;
}

/** One try at a rebalance, as a chain of futures: FindCoordinator, JoinGroup, the leader's assignment, SyncGroup. */
export function joinGroup(parts: GroupParts, request: JoinRequest): RequestFuture<JoinResult> {
  const unlessAbandoned = <T>(value: T) => {
    request.cancellation.throwIfCancelled();
    return value;
  };
  const join = (memberId: string) =>
    attempt(() => sendJoin(parts, request, memberId)).compose((joined) => {
      request.onJoined(joined);
      return unlessAbandoned(joined);
    });

  return join(request.memberId)
    .compose((joined) => (joined.errorCode === errorCodes.MEMBER_ID_REQUIRED ? join(joined.memberId) : joined))
    .compose((joined) =>
      lead(parts, joined)
        .compose(unlessAbandoned)
        .compose(({ assignments, partitionCounts }) =>
          sendSync(parts, joined, assignments).compose((assigned) => ({ assigned, partitionCounts })),
        ),
    );
}

function sendJoin({ cluster, coordinator }: GroupParts, request: JoinRequest, memberId: string): RequestFuture<Joined> {
  const { settings } = cluster.context;
  const protocols =
    settings.hooks?.protocols(request.topics) ??
    settings["partition.assignment.strategy"].map((assignor) => ({
      name: assignor.name,
      metadata: consumerProtocol.subscription.encode({
        topics: request.topics,
        userData: assignor.subscriptionUserData?.(request.previous) ?? null,
        ownedPartitions: nest(request.owned),
        generationId: request.generationId,
        rackId: settings["client.rack"] || null,
      }),
    }));
  const rebalanceTimeoutMs = settings.hooks?.rebalanceTimeoutMs ?? settings["max.poll.interval.ms"];
  const body = {
    groupId: coordinator.key,
    sessionTimeoutMs: settings["session.timeout.ms"],
    rebalanceTimeoutMs,
    memberId,
    groupInstanceId: settings["group.instance.id"],
    protocolType: PROTOCOL_TYPE,
    protocols,
    reason: shorten(request.reason),
  };
  const givenId = new RequestFuture<string>();
  const response = coordinator.send({
    api: JoinGroup,
    parks: true,
    timeoutMs: Math.max(settings["request.timeout.ms"], settings["max.poll.interval.ms"] + JOIN_MARGIN_MS),
    body() {
      request.cancellation.throwIfCancelled();
      if (memberId === "") request.onAnonymousJoin(givenId);
      return body;
    },
    handle(joined, operation) {
      // The usual first answer: it brings the id to join with.
      if (joined.errorCode === errorCodes.MEMBER_ID_REQUIRED && memberId === "") return joined;
      const offered = protocols.map(({ name }) => name).join(", ");
      const mismatch =
        `We offer ${offered}, and the group's members share none of these. Add theirs to partition.assignment.strategy ` +
        '(kafka-consumer-groups --describe --state shows it); for kafkajs, that is "RoundRobinAssigner". ' +
        "A share group or a streams group with this name gives the same error.";
      const detail = joined.errorCode === errorCodes.INCONSISTENT_GROUP_PROTOCOL ? mismatch : undefined;
      throwIfError(joined.errorCode, { ...operation, detail });
      return joined;
    },
  });
  whenDone(response, () => givenId.complete(response.failed() ? "" : response.value().memberId));
  return response;
}

/** The leader assigns for everyone, from fresh metadata of everyone's topics. A follower has nothing to do. */
function lead({ cluster, coordinator }: GroupParts, joined: Joined) {
  type Led = { assignments: Assignments; partitionCounts: ReadonlyMap<string, number> };
  if (joined.leader !== joined.memberId)
    return RequestFuture.success<Led>({ assignments: [], partitionCounts: new Map() });

  const { metadata, context } = cluster;
  const { hooks } = context.settings;
  const assignor = context.settings["partition.assignment.strategy"].find(({ name }) => name === joined.protocolName);
  if (!assignor && !hooks) {
    const message = `Group "${coordinator.key}" chose the assignor "${joined.protocolName}", which we did not offer.`;
    throw new KafkaError("INCONSISTENT_GROUP_PROTOCOL", message);
  }
  const members = joined.members.map(readMember);
  const topics = [...new Set(members.flatMap((member) => member.topics))];
  // Each member creates the topics that it names. A topic here may have been matched by a pattern, and deleted since.
  return metadata.load(topics, false).compose((): Led | RequestFuture<Led> => {
    const partitionCounts = countPartitions(metadata, topics);
    if (hooks) {
      const led = new RequestFuture<Led>();
      hooks.assign(joined.protocolName ?? "", joined.members).then(
        (assignments) => led.complete({ assignments, partitionCounts }),
        (error) => led.raise(error),
      );
      return led;
    }
    // A static leader that returns to a stable group keeps the group's assignment, and only watches (KIP-814).
    return {
      assignments: joined.skipAssignment || !assignor ? [] : assign(assignor, members, partitionCounts),
      partitionCounts,
    };
  });
}

function sendSync(
  { cluster, coordinator }: GroupParts,
  joined: Joined,
  assignments: Assignments,
): RequestFuture<Assigned> {
  const { generationId, memberId, protocolName } = joined;
  const groupInstanceId = cluster.context.settings["group.instance.id"];
  return coordinator.send({
    api: SyncGroup,
    parks: true,
    body: {
      groupId: coordinator.key,
      generationId,
      memberId,
      groupInstanceId,
      protocolType: PROTOCOL_TYPE,
      protocolName,
      assignments,
    },
    handle({ errorCode, assignment }, operation) {
      throwIfError(errorCode, operation);
      // The coordinator gives no bytes to a member that the leader left out.
      const { assignedPartitions = [], userData = null } =
        assignment.length > 0 ? consumerProtocol.assignment.decode(assignment) : {};
      const assigned = { generationId, memberId, partitions: flatten(assignedPartitions), userData };
      cluster.context.settings.hooks?.onSynced({
        ...assigned,
        leaderId: joined.leader,
        protocolName: protocolName ?? "",
      });
      return assigned;
    },
  });
}
