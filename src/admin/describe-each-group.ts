import { checkArray } from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askCoordinators } from "../cluster/routing/find-coordinators.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { checkGroupId } from "./arguments.ts";
import { type ErrorFields, throwIfError } from "./response-errors.ts";

interface GroupsRequest<Group, T> {
  /** The name of the API. */
  readonly what: string;
  send(coordinator: Node, groupIds: string[]): RequestFuture<{ groups: Group[] }>;
  read(group: Group, coordinator: Node): T;
}

/** Describes groups of one type, with one request to each coordinator. */
export function describeEachGroup<Group extends ErrorFields & { groupId: string }, T>(
  cluster: Cluster,
  groupIds: readonly string[],
  options: CallOptions,
  { what, send, read }: GroupsRequest<Group, T>,
): RequestFuture<T>[] {
  const items = checkArray(groupIds, "group ids").map(checkGroupId);
  const ask = (node: Node, batch: string[]) => {
    const answers = send(node, [...new Set(batch)]).compose(({ groups }) =>
      indexAnswers(groups, ({ groupId }) => groupId, { what, node }),
    );
    return batch.map((groupId) =>
      answers.compose((answerFor) => {
        const group = answerFor(groupId);
        throwIfError(group, { what: `${what} for group "${groupId}"`, node });
        return read(group, node);
      }),
    );
  };
  const attempt = (pending: string[]) => askCoordinators(cluster, pending, ask);
  return cluster.calls.runEach({ ...options, what: "Describing groups", items, attempt });
}
