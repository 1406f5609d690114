import { isRetriable, KafkaError } from "../../common/errors.ts";
import { groupBy, nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { describeNode, type Node } from "../../network/node.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { brokerError } from "../broker-error.ts";
import type { ClusterMetadata } from "../metadata.ts";

export interface PartitionAnswer extends TopicPartition {
  readonly errorCode: number;
}

/**
 * The one way to a partition's leader: a request to each leader for its share of `partitions`, and a future for each
 * partition, in their order. It is a single try; after a failure that a new leader may explain, the next try
 * refreshes the metadata first. A caller that has a refresh running in the background can do without that wait.
 */
export function askLeaders<P extends TopicPartition, Answer extends PartitionAnswer>(
  metadata: ClusterMetadata,
  what: string,
  partitions: readonly P[],
  ask: (leader: Node, partitions: P[]) => RequestFuture<Answer[]>,
  { waitsForMetadata = true } = {},
): RequestFuture<Answer>[] {
  const askOne = (leader: Node, led: P[]) =>
    ask(leader, led).compose((answers) => ({
      leader,
      byName: new Map(answers.map((answer) => [nameOf(answer), answer])),
    }));

  const requests = metadata.ensure(waitsForMetadata ? partitions.map(({ topic }) => topic) : []).compose(() => {
    const byPartition = new Map<P, ReturnType<typeof askOne>>();
    for (const [leader, led] of groupBy(partitions, (partition) => metadata.leader(partition))) {
      const request = leader instanceof KafkaError ? RequestFuture.failure(leader) : askOne(leader, led);
      for (const partition of led) byPartition.set(partition, request);
    }
    return byPartition;
  });

  return partitions.map((wanted) => {
    const { topic, partition } = wanted;
    const future = requests
      .compose((byPartition) => byPartition.get(wanted) as ReturnType<typeof askOne>)
      .compose(({ leader, byName }) => {
        const answer = byName.get(nameOf(wanted));
        if (answer?.errorCode === errorCodes.NONE) return answer;
        if (answer) throw brokerError(answer.errorCode, { what, node: leader, topic, partition });
        const message = `The ${what} response from ${describeNode(leader)} leaves out ${nameOf(wanted)}.`;
        throw new KafkaError("MALFORMED_MESSAGE", message, { topic, partition });
      });
    future.addListener({ onFailure: (error) => isRetriable(error) && metadata.invalidate(topic) });
    return future;
  });
}
