import { checkArray } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askCoordinators } from "../cluster/routing/find-coordinators.ts";
import { allResults } from "../common/results.ts";
import { allOf } from "../network/futures.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { DeleteGroups } from "../protocol/apis/delete-groups.ts";
import { ListGroups } from "../protocol/apis/list-groups.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkDistinct, checkGroupId, checkOneOf } from "./arguments.ts";
import { LostResponses, throwIfError } from "./response-errors.ts";

const STATES = [
  "Empty",
  "Stable",
  "PreparingRebalance",
  "CompletingRebalance",
  "Assigning",
  "Reconciling",
  "Dead",
] as const;
const TYPES = ["classic", "consumer"] as const;

/** The two "Rebalance" states are for classic groups; "Assigning" and "Reconciling" are for KIP-848 groups. */
export type GroupState = (typeof STATES)[number];
/** The `group.protocol` of the group. */
export type GroupType = (typeof TYPES)[number];

export interface ConsumerGroupListing {
  readonly groupId: string;
  readonly type: GroupType;
  /** Null before Kafka 2.6. */
  readonly state: GroupState | null;
  /** The group has committed offsets, but has never had members. */
  readonly isSimpleConsumerGroup: boolean;
}

export interface ListGroupsOptions extends CallOptions {
  /** Only groups in one of these states. Needs Kafka 2.6. */
  states?: readonly GroupState[];
  /** Only groups of one of these types. */
  types?: readonly GroupType[];
}

export function listConsumerGroups(
  cluster: Cluster,
  options: ListGroupsOptions,
): RequestFuture<ConsumerGroupListing[]> {
  const { calls, metadata, network } = cluster;
  const statesFilter = checkArray(options.states ?? [], "states").map((each) => checkOneOf(each, "A state", STATES));
  const given = checkArray(options.types ?? [], "types").map((each) => checkOneOf(each, "A group's type", TYPES));
  const types: readonly GroupType[] = given.length > 0 ? given : TYPES;

  const send = (node: Node) =>
    network.send(node, ListGroups, { statesFilter }).compose((response) => {
      throwIfError(response, { what: ListGroups.name, node });
      return response.groups.flatMap(({ groupId, groupType, groupState, protocolType }): ConsumerGroupListing[] => {
        // An old broker returns no group type, and has only classic groups.
        const type = types.find((each) => each === (groupType.toLowerCase() || "classic"));
        if (!type || !isConsumerProtocol(protocolType)) return [];
        return [
          { groupId, type, state: (groupState as GroupState) || null, isSimpleConsumerGroup: protocolType === "" },
        ];
      });
    });
  // When one broker fails, its groups may move to one that has already answered, so all are asked again.
  const attempt = () =>
    metadata
      .load([])
      .compose(() => allOf(metadata.brokers.map(send)))
      .compose((lists) => {
        const byId = new Map(lists.flat().map((group) => [group.groupId, group]));
        return [...byId.values()].sort((a, b) => (a.groupId < b.groupId ? -1 : 1));
      });
  return calls.run({ ...options, what: "Listing groups", attempt });
}

/** Kafka Connect and others use classic groups too, with protocols of their own. */
export function isConsumerProtocol(protocolType: string): boolean {
  return protocolType === "consumer" || protocolType === "";
}

export function deleteConsumerGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  options: CallOptions,
): Promise<{ groupId: string }[]> {
  const items = checkDistinct(checkArray(groupIds, "group ids").map(checkGroupId), (id) => `group "${id}"`);
  const lost = new LostResponses();
  const send = (node: Node, groupsNames: string[], ifWanted: IfWanted) => {
    const answers = cluster.network
      .send(node, DeleteGroups, () => {
        lost.sending(groupsNames);
        return ifWanted({ groupsNames });
      })
      .compose(({ results }) => indexAnswers(results, ({ groupId }) => groupId, { what: DeleteGroups.name, node }));
    return groupsNames.map((groupId) => {
      const outcome = answers.compose((answerFor) => {
        const answer = answerFor(groupId);
        if (answer.errorCode === errorCodes.GROUP_ID_NOT_FOUND && lost.has(groupId)) return { groupId };
        const detail = answer.errorCode === errorCodes.NON_EMPTY_GROUP ? "Stop its consumers first." : undefined;
        throwIfError(answer, { what: `${DeleteGroups.name} for group "${groupId}"`, node, detail });
        return { groupId };
      });
      return lost.watch(groupId, outcome);
    });
  };
  const attempt = (pending: string[], ifWanted: IfWanted) =>
    askCoordinators(cluster, pending, (node, batch) => send(node, batch, ifWanted));
  return allResults(cluster.calls.runEach({ ...options, what: "Deleting groups", items, attempt }));
}
