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

export interface AskOptions {
  /** False for a caller that has a metadata refresh running in the background, and need not wait for one. */
  readonly waitsForMetadata?: boolean;
  /** Makes every error code retriable, except FINAL_CODES. Java's consumer treats its offset lookups so. */
  readonly retriesAnyCode?: boolean;
}

export const RETRY_ANY_CODE: AskOptions = { retriesAnyCode: true };

const FINAL_CODES: readonly number[] = [
  errorCodes.TOPIC_AUTHORIZATION_FAILED,
  errorCodes.UNSUPPORTED_VERSION,
  errorCodes.UNSUPPORTED_FOR_MESSAGE_FORMAT,
];

/**
 * The one way to a partition's leader: a request to each leader for those of `partitions` that it leads, and a future for each
 * partition, in their order. It is a single try; after a failure that a new leader may explain, the next try
 * refreshes the metadata first.
 */
export function askLeaders<P extends TopicPartition, Answer extends PartitionAnswer>(
  metadata: ClusterMetadata,
  what: string,
  partitions: readonly P[],
  ask: (leader: Node, partitions: P[]) => RequestFuture<Answer[]>,
  { waitsForMetadata = true, retriesAnyCode = false }: AskOptions = {},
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
        if (answer) {
          const error = brokerError(answer.errorCode, { what, node: leader, topic, partition });
          if (!retriesAnyCode || FINAL_CODES.includes(answer.errorCode)) throw error;
          throw new KafkaError(error.code, error.message, { retriable: true, topic, partition });
        }
        const message = `The ${what} response from ${describeNode(leader)} leaves out ${nameOf(wanted)}.`;
        throw new KafkaError("MALFORMED_MESSAGE", message, { topic, partition });
      });
    future.addListener({ onFailure: (error) => isRetriable(error) && metadata.invalidate(topic) });
    return future;
  });
}
