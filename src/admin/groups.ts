import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers, perBroker } from "../cluster/each.ts";
import { listOnEveryBroker } from "../cluster/routing/brokers.ts";
import { askCoordinators } from "../cluster/routing/find-coordinators.ts";
import { hasCode } from "../common/errors.ts";
import { allResults } from "../common/results.ts";
import type { Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import { DeleteGroups } from "../protocol/apis/delete-groups.ts";
import { ListGroups } from "../protocol/apis/list-groups.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkDistinct, checkGroupId, checkOneOf } from "./arguments.ts";
import { withOneDeadline } from "./metadata-change.ts";
import { type FinalErrors, LostResponses, throwIfError } from "./response-errors.ts";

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
const ALL_STATES = [...STATES, "NotReady"] as const;
const ALL_TYPES = [...TYPES, "share", "streams"] as const;

export const NEEDS_EMPTY_GROUP: FinalErrors = { NON_EMPTY_GROUP: "Stop its consumers first." };

/** The two "Rebalance" states are for classic groups; "Assigning" and "Reconciling" are for KIP-848 groups. */
export type GroupState = (typeof STATES)[number];
/** A streams group is "NotReady" while topics that it needs are missing. */
export type StreamsGroupState = (typeof ALL_STATES)[number];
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

export interface ListConsumerGroupsOptions extends CallOptions {
  /** Only groups in one of these states. Needs Kafka 2.6. */
  states?: readonly GroupState[];
  /** Only groups of one of these types. */
  types?: readonly GroupType[];
}

export interface GroupListing extends Omit<ConsumerGroupListing, "type" | "state"> {
  readonly type: (typeof ALL_TYPES)[number] | "unknown";
  /** Such as "consumer", "connect" or "share". Empty for a group that has only committed offsets. */
  readonly protocol: string;
  /** Null before Kafka 2.6. */
  readonly state: StreamsGroupState | null;
}

export interface ListGroupsOptions extends CallOptions {
  /** Only groups in one of these states. Needs Kafka 2.6. */
  states?: readonly StreamsGroupState[];
  /** Only groups of one of these types. */
  types?: readonly (typeof ALL_TYPES)[number][];
  /** Only groups with one of these as their `protocol`. */
  protocolTypes?: readonly string[];
}

export function listGroups(cluster: Cluster, options: ListGroupsOptions): RequestFuture<GroupListing[]> {
  const states = checkArray(options.states ?? [], "states").map((each) => checkOneOf(each, "A state", ALL_STATES));
  // A broker lists that state as "NotReady", but compares a filter with "not_ready".
  const statesFilter = states.includes("NotReady") ? [...states, "not_ready"] : states;
  const types: string[] = checkTypes(options.types, ALL_TYPES);
  const protocols = checkArray(options.protocolTypes ?? [], "protocol types");
  if (protocols.some((each) => typeof each !== "string")) throw invalidArgument("A protocol type must be a string.");
  const allows = (filter: string[], value: string) => filter.length === 0 || filter.includes(value);

  // The types are filtered here, as brokers before 3.8 cannot do it.
  const send = (node: Node) =>
    cluster.network.send(node, ListGroups, { statesFilter }).compose((response) => {
      throwIfError(response, { what: ListGroups.name, node });
      return response.groups.map(({ groupId, groupType, groupState, protocolType: protocol }): GroupListing => {
        // An old broker returns no group type, and has only classic groups.
        const type = ALL_TYPES.find((each) => each === (groupType.toLowerCase() || "classic")) ?? "unknown";
        const state = (groupState as GroupListing["state"]) || null;
        return { groupId, type, protocol, state, isSimpleConsumerGroup: type === "classic" && protocol === "" };
      });
    });
  const attempt = () =>
    listOnEveryBroker(cluster, send, ({ groupId }) => groupId).compose((groups) =>
      groups.filter(({ type, protocol }) => allows(types, type) && allows(protocols, protocol)),
    );
  return cluster.calls.run({ ...options, what: "Listing groups", attempt });
}

export function listConsumerGroups(
  cluster: Cluster,
  options: ListConsumerGroupsOptions,
): RequestFuture<ConsumerGroupListing[]> {
  const states = checkArray(options.states ?? [], "states").map((each) => checkOneOf(each, "A state", STATES));
  const given = checkTypes(options.types, TYPES);
  const types = given.length > 0 ? given : TYPES;
  return listGroups(cluster, { ...options, states, types }).compose((groups) =>
    groups.flatMap(({ protocol, ...group }) => (isConsumerProtocol(protocol) ? [group as ConsumerGroupListing] : [])),
  );
}

function checkTypes<Type extends string>(given: readonly Type[] | undefined, types: readonly Type[]): Type[] {
  return checkArray(given ?? [], "types").map((each) => checkOneOf(each, "A group's type", types));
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
  return allResults(deleteGroups(cluster, checkGroupsToDelete(groupIds), options));
}

/**
 * DeleteGroups deletes a group of any type. So `describe` is asked first, and a consumer group that is named by mistake
 * keeps its offsets.
 */
export async function deleteGroupsOfType(
  cluster: Cluster,
  groupIds: readonly string[],
  options: CallOptions,
  describe: (cluster: Cluster, groupIds: string[], options: CallOptions) => RequestFuture<unknown>[],
): Promise<{ groupId: string }[]> {
  const items = checkGroupsToDelete(groupIds);
  const stepOptions = withOneDeadline(cluster, options);
  const described = await Promise.allSettled(describe(cluster, items, stepOptions()));
  // Only a group of the right type is checked for the right to describe its topics, which deleting does not need.
  const errors = described.map((each): unknown =>
    each.status === "fulfilled" || hasCode(each.reason, "TOPIC_AUTHORIZATION_FAILED") ? undefined : each.reason,
  );
  return allResults(
    perBroker(
      items,
      (_, at) => errors[at],
      (error, batch) =>
        error ? batch.map(() => RequestFuture.failure<never>(error)) : deleteGroups(cluster, batch, stepOptions()),
    ),
  );
}

function checkGroupsToDelete(groupIds: readonly string[]): string[] {
  return checkDistinct(checkArray(groupIds, "group ids").map(checkGroupId), (id) => `group "${id}"`);
}

function deleteGroups(cluster: Cluster, items: string[], options: CallOptions): RequestFuture<{ groupId: string }>[] {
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
        throwIfError(answer, { what: `${DeleteGroups.name} for group "${groupId}"`, node }, NEEDS_EMPTY_GROUP);
        return { groupId };
      });
      return lost.watch(groupId, outcome);
    });
  };
  const attempt = (pending: string[], ifWanted: IfWanted) =>
    askCoordinators(cluster, pending, (node, batch) => send(node, batch, ifWanted));
  return cluster.calls.runEach({ ...options, what: "Deleting groups", items, attempt });
}
