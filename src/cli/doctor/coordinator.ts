import { throwIfError } from "../../cluster/broker-error.ts";
import { explainMissingCoordinator, OFFSETS_TOPIC, offsetsPartitionOf } from "../../cluster/offsets-topic.ts";
import { hasCode } from "../../common/errors.ts";
import { describeNode, type Node } from "../../network/node.ts";
import { DescribeGroups } from "../../protocol/apis/describe-groups.ts";
import { FindCoordinator } from "../../protocol/apis/find-coordinator.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { isAllowed } from "./acls.ts";
import type { ClusterContext } from "./context.ts";
import { brokersNamed, ok, problem, type Verdict, warning } from "./finding.ts";
import { loadOffsetsTopic } from "./offsets-topic.ts";

const AUTHORIZED_OPERATIONS_SINCE = 3;
/** The last version that gives the authorized operations on a group that is not classic, or does not exist yet. */
const DESCRIBES_ANY_GROUP_UNTIL = 5;
/** The last version that takes one key. */
const SINGLE_KEY_UNTIL = 3;

/** Finds and contacts the group's coordinator as a consumer does, but does not join or commit. */
export async function checkCoordinator(context: ClusterContext, groupId: string): Promise<Verdict[]> {
  const { cluster, bootstrap, reachable } = context;
  const group = `group "${groupId}"`;
  const forbidden = problem(
    `This client may not read ${group}, so it can neither join nor commit.`,
    "Allow it Read on the group, with kafka-wire acls.",
  );

  const topic = await loadOffsetsTopic(context);
  if (!topic) {
    return [ok(`No coordinator of ${group} was looked for, since that would ask for ${OFFSETS_TOPIC} to be created.`)];
  }
  const index = topic.partitions.length ? offsetsPartitionOf(groupId, topic.partitions.length) : undefined;
  const offsetsPartition = topic.partitions.find(({ partitionIndex }) => partitionIndex === index);
  const place = offsetsPartition ? ` It lives in ${OFFSETS_TOPIC}-${index}.` : "";

  const found = await cluster.network.send(
    bootstrap.node,
    FindCoordinator,
    { key: groupId },
    { maxVersion: SINGLE_KEY_UNTIL },
  );
  if (found.errorCode === errorCodes.GROUP_AUTHORIZATION_FAILED) return [forbidden];
  if (found.errorCode === errorCodes.COORDINATOR_NOT_AVAILABLE) {
    const fix = offsetsPartition
      ? `That partition needs a leader: bring back ${brokersNamed(offsetsPartition.replicaNodes)}.`
      : explainMissingCoordinator(groupId, undefined);
    return [problem(`There is no coordinator for ${group}, so it can neither join nor commit.${place}`, fix)];
  }
  throwIfError(found.errorCode, { what: `FindCoordinator for ${group}`, node: bootstrap.node });

  const node = { id: found.nodeId, host: found.host, port: found.port };
  const coordinator = `The coordinator of ${group} is ${describeNode(node)}`;
  if (!reachable.has(node.id)) {
    const fix = `Mend the listener of broker ${node.id}, as above.`;
    return [problem(`${coordinator}, which cannot be reached from here.${place}`, fix)];
  }
  try {
    const { authorizedOperations, groupState } = await describeGroup(context, node, groupId);
    if (!isAllowed(authorizedOperations, "Read")) return [forbidden];
    const answers = ok(`${coordinator}, and it answers.${place}`);
    if (!groupState.endsWith("Rebalance")) return [answers];
    const fix = "If that lasts, look for a member that is slower than max.poll.interval.ms, or that keeps restarting.";
    return [answers, warning(`The group is in ${groupState}, during which commits may be refused.`, fix)];
  } catch (error) {
    if (!hasCode(error, "TIMEOUT")) throw error;
    const fix = `A coordinator that has just taken over must first load the partition. If this lasts, read the log of broker ${node.id}.`;
    return [problem(`${coordinator}, and it does not serve the group.${place} ${error.message}`, fix)];
  }
}

function describeGroup({ cluster, timeoutMs }: ClusterContext, node: Node, groupId: string) {
  const body = (version: number) => ({
    groups: [groupId],
    includeAuthorizedOperations: version >= AUTHORIZED_OPERATIONS_SINCE,
  });
  const attempt = () =>
    cluster.network
      .send(node, DescribeGroups, body, { maxVersion: DESCRIBES_ANY_GROUP_UNTIL })
      .compose(({ groups }) => {
        throwIfError(groups[0]?.errorCode ?? errorCodes.UNKNOWN_SERVER_ERROR, { what: DescribeGroups.name, node });
        return groups[0] as (typeof groups)[number];
      });
  return cluster.calls.run({ what: "Asking about it", timeoutMs, attempt });
}
