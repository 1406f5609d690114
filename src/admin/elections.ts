import { checkPartitions, invalidArgument } from "../cluster/arguments.ts";
import type { Operation } from "../cluster/broker-error.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { askController } from "../cluster/routing/controller.ts";
import { allResults } from "../common/results.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import { ElectLeaders } from "../protocol/apis/elect-leaders.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkDistinct } from "./arguments.ts";
import { Enumeration } from "./enumeration.ts";
import { changeMetadata, waitForBrokers, withOneDeadline } from "./metadata-change.ts";
import { byName, nest, showsPartitions } from "./partitions.ts";
import { type ErrorFields, type FinalErrors, throwIfError } from "./response-errors.ts";

/** "preferred" makes the first replica the leader. "unclean" takes any replica if none is in sync, and can lose records. */
export type ElectionType = "preferred" | "unclean";

export interface LeaderElection extends TopicPartition {
  /** False if the partition needed no election. */
  readonly elected: boolean;
}

type Answer = TopicPartition & ErrorFields;

const TYPES = new Enumeration<ElectionType>("The election's type", { preferred: 0, unclean: 1 });

const NO_CANDIDATE: FinalErrors = {
  PREFERRED_LEADER_NOT_AVAILABLE: "Its first replica must be up and in sync.",
  ELIGIBLE_LEADERS_NOT_AVAILABLE: "Start a broker that has one of its replicas.",
};

export async function electLeaders(
  cluster: Cluster,
  electionType: ElectionType,
  partitions: readonly TopicPartition[] | "all",
  options: CallOptions,
): Promise<LeaderElection[]> {
  const type = TYPES.check(electionType);
  const what = "Electing leaders";
  const isVisibleOn = (broker: Node, elected: TopicPartition[]) =>
    showsPartitions(cluster, broker, elected, (_, { leaderId, replicaNodes }) =>
      type === "preferred" ? leaderId === replicaNodes[0] : leaderId >= 0,
    );

  if (partitions === "all") {
    const stepOptions = withOneDeadline(cluster, options);
    const attempt = (ifWanted: IfWanted) => send(cluster, type, null, ifWanted);
    const { answers, operation } = await cluster.calls.run({ ...options, what, attempt });
    const elected = answers.filter(({ errorCode }) => errorCode === errorCodes.NONE);
    if (elected.length > 0) await waitForBrokers(cluster, stepOptions(), (broker) => isVisibleOn(broker, elected));
    const needed = answers.filter(({ errorCode }) => errorCode !== errorCodes.ELECTION_NOT_NEEDED);
    return allResults(needed.sort(byName).map(async (answer) => read(answer, operation)));
  }

  if (typeof partitions !== "object") throw invalidArgument('Expected an array of { topic, partition }, or "all".');
  return changeMetadata(cluster, {
    ...options,
    what,
    items: checkDistinct(checkPartitions(partitions), nameOf),
    attempt(pending, ifWanted) {
      const sent = send(cluster, type, pending, ifWanted).compose(({ answers, operation }) => ({
        operation,
        answerFor: indexAnswers(answers, nameOf, operation),
      }));
      return pending.map((each) =>
        sent.compose(({ answerFor, operation }) => read(answerFor(nameOf(each)), operation)),
      );
    },
    isVisibleOn: (broker, applied) =>
      isVisibleOn(
        broker,
        applied.flatMap(({ value }) => (value.elected ? [value] : [])),
      ),
  });
}

function send(cluster: Cluster, type: ElectionType, partitions: TopicPartition[] | null, ifWanted: IfWanted) {
  const body = {
    electionType: TYPES.code(type),
    topicPartitions: partitions && nest(partitions),
    timeoutMs: cluster.context.settings["request.timeout.ms"],
  };
  return cluster.metadata
    .load([])
    .compose(() => askController(cluster, ElectLeaders, () => ifWanted(body)))
    .compose(({ response, operation }) => {
      throwIfError(response, operation);
      const answers = response.replicaElectionResults.flatMap(({ topic, partitionResult }) =>
        partitionResult.map((answer): Answer => ({ ...answer, topic, partition: answer.partitionId })),
      );
      return { answers, operation };
    });
}

function read({ topic, partition, ...answer }: Answer, operation: Operation): LeaderElection {
  if (answer.errorCode === errorCodes.ELECTION_NOT_NEEDED) return { topic, partition, elected: false };
  throwIfError(answer, { ...operation, topic, partition }, NO_CANDIDATE);
  return { topic, partition, elected: true };
}
