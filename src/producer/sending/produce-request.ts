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

/** A closed batch, with the bytes that go into a Produce request. */
export interface ReadyBatch {
  readonly queue: PartitionQueue;
  readonly batch: ProducerBatch;
  readonly bytes: Uint8Array;
}

type Response = ResponseOf<typeof Produce>;
type PartitionResponse = Response["responses"][number]["partitionResponses"][number];

/** A Produce may wait at the broker for its replicas, and lookups should not wait behind it. */
const CONNECTION = "produce";
const UNKNOWN_OFFSET = { baseOffset: -1n, logAppendTime: -1 };

/** Sends one Produce, and reports each batch's outcome to its queue. Completes when the broker has read the request. */
export function produce(
  cluster: ProducerCluster,
  leader: Node,
  batches: readonly ReadyBatch[],
  maxVersion: number,
): RequestFuture<unknown> {
  const { context, network, metadata } = cluster;
  const { acks, "transactional.id": transactionalId, "request.timeout.ms": timeoutMs } = context.settings;
  const topicData = [...groupBy(batches, ({ queue }) => queue.topic)].map(([name, ofTopic]) => ({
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
      const byPartition = responsesByPartition(
        response,
        new Map(topicData.map(({ topicId, name }) => [topicId, name])),
      );
      for (const ready of batches) {
        if (acks === 0) ready.queue.succeeded(ready.batch, UNKNOWN_OFFSET);
        else receive(cluster, leader, ready, byPartition.get(nameOf(ready.queue)), response);
      }
    },
    onFailure(error) {
      for (const { queue, batch } of batches) {
        metadata.invalidate(queue.topic);
        queue.failed(batch, error, wasWritten);
      }
    },
  });
  if (acks !== 0) return request;

  // A Produce with `acks` 0 has no response, so a small Metadata request follows it. Its response proves that the bytes
  // have left the socket's buffer. Without it, that buffer could grow without limit, and `close` could discard it.
  const receipt = network.send(leader, Metadata, { topics: [] }, { connection: CONNECTION });
  receipt.addListener({
    // With `acks` 0, a broker reports an error by closing the connection.
    onFailure() {
      for (const { name } of topicData) metadata.invalidate(name);
    },
  });
  return receipt;
}

function responsesByPartition({ responses }: Response, namesById: Map<string, string>): Map<string, PartitionResponse> {
  const byPartition = new Map<string, PartitionResponse>();
  for (const { name, topicId, partitionResponses } of responses) {
    const topic = name || (namesById.get(topicId) ?? "");
    for (const each of partitionResponses) byPartition.set(nameOf({ topic, partition: each.index }), each);
  }
  return byPartition;
}

function receive(
  { metadata }: ProducerCluster,
  node: Node,
  { queue, batch }: ReadyBatch,
  partitionResponse: PartitionResponse | undefined,
  { nodeEndpoints }: Response,
): void {
  const { topic, partition } = queue;
  if (!partitionResponse) {
    const message = `The Produce response from ${describeNode(node)} leaves out ${nameOf(queue)}.`;
    queue.failed(batch, new KafkaError("MALFORMED_MESSAGE", message, { topic, partition }));
    return;
  }
  const { errorCode, baseOffset, logAppendTimeMs, errorMessage, currentLeader } = partitionResponse;
  if (errorCode === errorCodes.NONE || errorCode === errorCodes.DUPLICATE_SEQUENCE_NUMBER) {
    queue.succeeded(batch, { baseOffset, logAppendTime: Number(logAppendTimeMs) });
    return;
  }
  const errorOf = (detail: string | null) =>
    brokerError(errorCode, { what: "Produce", node, topic, partition, detail });
  const error = errorOf(errorMessage);
  const recordErrors = partitionResponse.recordErrors
    .filter(({ batchIndex }) => batchIndex >= 0 && batchIndex < batch.count)
    .map(({ batchIndex, batchIndexErrorMessage }) => [batchIndex, errorOf(batchIndexErrorMessage)] as const);
  if (isRetriable(error)) metadata.invalidate(topic);
  queue.failed(batch, error, true, new Map(recordErrors));
  const endpoints = nodeEndpoints.map(({ nodeId: id, host, port }) => ({ id, host, port }));
  if (metadata.followHint(queue, currentLeader, endpoints)) queue.backoff.reset();
}
