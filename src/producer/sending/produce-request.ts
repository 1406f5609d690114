import { brokerError } from "../../cluster/broker-error.ts";
import { isRetriable, KafkaError } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { SendOptions } from "../../network/network-client.ts";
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

/** One topic of a request. */
interface TopicData {
  readonly name: string;
  readonly topicId: string;
  readonly partitionData: { readonly index: number; readonly records: Uint8Array }[];
  /** By partition, once the broker has responded. */
  readonly responses: PartitionResponse[];
}

/** A Produce may wait at the broker for its replicas, and lookups should not wait behind it. */
const CONNECTION = "produce";
const UNKNOWN_OFFSET = { baseOffset: -1n, logAppendTime: -1, logStartOffset: -1n };

/** Sends one Produce, and reports each batch's outcome to its queue. Completes when the broker has read the request. */
export function produce(
  cluster: ProducerCluster,
  leader: Node,
  batches: readonly ReadyBatch[],
  { maxVersion, frameMemory }: Pick<SendOptions, "maxVersion" | "frameMemory">,
): RequestFuture<unknown> {
  const { context, network, metadata } = cluster;
  const { acks, "transactional.id": transactionalId, "request.timeout.ms": requestTimeoutMs } = context.settings;
  const timeoutMs = batches.reduce(
    (most, { batch }) => Math.max(most, batch.overrides?.timeoutMs ?? requestTimeoutMs),
    0,
  );
  const topics = new Map<string, TopicData>();
  const topicData: TopicData[] = [];
  const topicOfBatch = batches.map(({ queue, bytes }) => {
    let topic = topics.get(queue.topic);
    if (!topic) {
      topic = { name: queue.topic, topicId: metadata.topicId(queue.topic), partitionData: [], responses: [] };
      topics.set(topic.name, topic);
      topicData.push(topic);
    }
    topic.partitionData.push({ index: queue.partition, records: bytes });
    return topic;
  });
  let wasWritten = false;
  const body = () => {
    wasWritten = true;
    return { transactionalId, acks, timeoutMs, topicData };
  };

  const request = network.send(leader, Produce, body, { connection: CONNECTION, maxVersion, frameMemory });
  request.addListener({
    onSuccess(response) {
      fileResponses(response, topicData);
      batches.forEach((ready, at) => {
        if (acks === 0) ready.queue.succeeded(ready.batch, UNKNOWN_OFFSET);
        else receive(cluster, leader, ready, topicOfBatch[at]?.responses[ready.queue.partition], response);
      });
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

/** A response has its topics in any order, and names them by id from version 13. */
function fileResponses({ responses }: Response, topicData: readonly TopicData[]): void {
  const byId = Boolean(responses[0] && !responses[0].name);
  const topics = new Map<string, TopicData>();
  for (const topic of topicData) topics.set(byId ? topic.topicId : topic.name, topic);
  for (const { name, topicId, partitionResponses } of responses) {
    const topic = topics.get(byId ? topicId : name);
    if (topic) for (const each of partitionResponses) topic.responses[each.index] = each;
  }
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
  const { errorCode, baseOffset, logAppendTimeMs, logStartOffset, errorMessage, currentLeader } = partitionResponse;
  if (errorCode === errorCodes.NONE || errorCode === errorCodes.DUPLICATE_SEQUENCE_NUMBER) {
    queue.succeeded(batch, { baseOffset, logAppendTime: Number(logAppendTimeMs), logStartOffset });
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
