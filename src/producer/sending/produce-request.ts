import { brokerError } from "../../cluster/broker-error.ts";
import { isRetriable, KafkaError } from "../../common/errors.ts";
import { groupBy, nameOf } from "../../common/topic-partition.ts";
import { describeNode, type Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { Metadata } from "../../protocol/apis/metadata.ts";
import { Produce } from "../../protocol/apis/produce.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { PartitionQueue } from "../batching/partition-queue.ts";
import type { ProducerBatch } from "../batching/producer-batch.ts";
import type { ProducerCluster } from "../config.ts";

/** A batch on its way. */
export interface Parcel {
  readonly queue: PartitionQueue;
  readonly batch: ProducerBatch;
  readonly bytes: Uint8Array;
}

type Response = ResponseOf<typeof Produce>;
type Answer = Response["responses"][number]["partitionResponses"][number];

/** A Produce may wait at the broker for its replicas, and lookups should not wait behind it. */
const CONNECTION = "produce";
const UNREPORTED = { baseOffset: -1n, logAppendTime: -1 };

/** Sends one Produce, and tells each queue what became of its batch. Done when the broker has read the request. */
export function produce(
  cluster: ProducerCluster,
  leader: Node,
  parcels: readonly Parcel[],
  maxVersion: number,
): RequestFuture<unknown> {
  const { context, network, metadata } = cluster;
  const { acks, "transactional.id": transactionalId, "request.timeout.ms": timeoutMs } = context.settings;
  const topicData = [...groupBy(parcels, ({ queue }) => queue.topic)].map(([name, ofTopic]) => ({
    name,
    topicId: metadata.topicId(name),
    partitionData: ofTopic.map(({ queue, bytes }) => ({ index: queue.partition, records: bytes })),
  }));
  let wasWritten = false;
  const body = () => {
    wasWritten = true;
    return { transactionalId, acks, timeoutMs, topicData };
  };

  const request = network.send(leader, Produce, body, { connection: CONNECTION, maxVersion });
  request.addListener({
    onSuccess(response) {
      const answers = answersOf(response, new Map(topicData.map(({ topicId, name }) => [topicId, name])));
      for (const parcel of parcels) {
        if (acks === 0) parcel.queue.succeeded(parcel.batch, UNREPORTED);
        else receive(cluster, leader, parcel, answers.get(nameOf(parcel.queue)), response);
      }
    },
    onFailure(error) {
      for (const { queue, batch } of parcels) {
        metadata.invalidate(queue.topic);
        queue.failed(batch, error, wasWritten);
      }
    },
  });
  if (acks !== 0) return request;

  // Nothing answers a Produce with `acks` 0, so a small request follows it. Until that is answered the bytes may be in
  // a socket's buffer, which must not grow without limit, nor be thrown away by `close`.
  const receipt = network.send(leader, Metadata, { topics: [] }, { connection: CONNECTION });
  receipt.addListener({
    // Hanging up is how a broker refuses such a request.
    onFailure() {
      for (const { name } of topicData) metadata.invalidate(name);
    },
  });
  return receipt;
}

function answersOf({ responses }: Response, namesById: Map<string, string>): Map<string, Answer> {
  const answers = new Map<string, Answer>();
  for (const { name, topicId, partitionResponses } of responses) {
    const topic = name || (namesById.get(topicId) ?? "");
    for (const answer of partitionResponses) answers.set(nameOf({ topic, partition: answer.index }), answer);
  }
  return answers;
}

function receive(
  { metadata }: ProducerCluster,
  node: Node,
  { queue, batch }: Parcel,
  answer: Answer | undefined,
  { nodeEndpoints }: Response,
): void {
  const { topic, partition } = queue;
  if (!answer) {
    const message = `The Produce response from ${describeNode(node)} leaves out ${nameOf(queue)}.`;
    queue.failed(batch, new KafkaError("MALFORMED_MESSAGE", message, { topic, partition }));
    return;
  }
  const { errorCode, baseOffset, logAppendTimeMs, errorMessage, recordErrors, currentLeader } = answer;
  if (errorCode === errorCodes.NONE || errorCode === errorCodes.DUPLICATE_SEQUENCE_NUMBER) {
    queue.succeeded(batch, { baseOffset, logAppendTime: Number(logAppendTimeMs) });
    return;
  }
  const errorOf = (detail: string | null) =>
    brokerError(errorCode, { what: "Produce", node, topic, partition, detail });
  const error = errorOf(errorMessage);
  const culprits = recordErrors
    .filter(({ batchIndex }) => batchIndex >= 0 && batchIndex < batch.count)
    .map(({ batchIndex, batchIndexErrorMessage }) => [batchIndex, errorOf(batchIndexErrorMessage)] as const);
  if (isRetriable(error)) metadata.invalidate(topic);
  queue.failed(batch, error, true, new Map(culprits));
  const endpoints = nodeEndpoints.map(({ nodeId: id, host, port }) => ({ id, host, port }));
  if (metadata.followHint(queue, currentLeader, endpoints)) queue.backoff.reset();
}
