import { brokerError } from "../../cluster/broker-error.ts";
import { isRetriable, KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { describeNode, type Node } from "../../network/node.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { outOfRangePolicy } from "../config.ts";
import type { ConsumerCluster } from "../context.ts";
import type { FetchCollector } from "../delivery/fetch-collector.ts";
import type { ConsumerMeters } from "../metrics.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { CompletedFetch } from "./completed-fetch.ts";
import type { Lease } from "./fetch-memory.ts";
import type { SessionPartition } from "./fetch-session.ts";
import type { PartitionBuffer } from "./partition-buffer.ts";

type FetchResponse = ResponseOf<typeof Fetch>;
type PartitionData = FetchResponse["responses"][number]["partitions"][number];

export interface FetchedPartition extends SessionPartition {
  readonly owner: PartitionState;
  readonly buffer: PartitionBuffer | undefined;
}

/** Puts what a fetch brought where it belongs: records into their partition's buffer, errors to whoever can act. */
export class FetchHandler {
  readonly #cluster: ConsumerCluster;
  readonly #collector: FetchCollector;
  readonly #meters: ConsumerMeters;
  readonly #report: (error: unknown) => void;
  #served = 0;

  constructor(
    cluster: ConsumerCluster,
    collector: FetchCollector,
    meters: ConsumerMeters,
    report: (error: unknown) => void,
  ) {
    this.#cluster = cluster;
    this.#collector = collector;
    this.#meters = meters;
    this.#report = report;
  }

  /** Says whether there were any records. */
  onResponse(node: Node, asked: readonly FetchedPartition[], response: FetchResponse, frame: Lease): boolean {
    const byName = new Map(asked.map((partition) => [nameOf(partition), partition]));
    const namesById = new Map(asked.map(({ topicId, topic }) => [topicId, topic]));
    let bytes = 0;
    for (const { topic, topicId, partitions } of response.responses) {
      for (const data of partitions) {
        const isFirstWithData = bytes === 0;
        bytes += data.records?.length ?? 0;
        const fetched = byName.get(
          nameOf({ topic: topic || (namesById.get(topicId) ?? ""), partition: data.partitionIndex }),
        );
        if (fetched && data.errorCode === errorCodes.NONE) this.#noteEnd(fetched, data);
        if (!fetched || isStale(fetched)) continue;
        if (data.errorCode === errorCodes.NONE) this.#accept(node, fetched, data, frame, isFirstWithData);
        else this.#refused(node, fetched, data, response);
      }
    }
    frame.resize(bytes);
    this.#meters.bytes.add(bytes);
    return bytes > 0;
  }

  /** The request as a whole failed. */
  onFailure(node: Node, asked: readonly FetchedPartition[], backoff: Backoff, error: unknown): void {
    for (const { owner } of asked) {
      owner.preferredReplica = undefined;
      this.#cluster.metadata.invalidate(owner.topic);
    }
    if (isTransient(error)) {
      this.#cluster.retryLater(backoff, `fetch ${node.id}`, error);
    } else {
      backoff.fail();
      this.#report(error);
    }
  }

  #accept(node: Node, fetched: FetchedPartition, data: PartitionData, frame: Lease, isFirstWithData: boolean): void {
    const { settings, clock } = this.#cluster.context;
    const { owner: state, topic, partition, fetchOffset } = fetched;
    const readCommitted = settings["isolation.level"] === "read_committed";

    if (data.preferredReadReplica >= 0) this.#prefer(state, data.preferredReadReplica, clock.now());
    if (!data.records?.length) return;
    frame.memory = data.records.buffer;

    const checkCrcs = settings["check.crcs"];
    const options = {
      topic,
      partition,
      checkCrcs,
      copyBatches: true,
      maxDecompressedBytes: settings["batch.decompressed.max.bytes"],
    };
    const abortedTransactions = readCommitted ? (data.abortedTransactions ?? []) : [];
    const fetch = new CompletedFetch(
      { node, records: data.records, startOffset: fetchOffset, abortedTransactions, options },
      frame.retain(),
    );
    const nextOffset = fetch.endOffset();
    if (nextOffset === undefined) {
      fetch.release();
      // Only the first batch of a response is promised whole. This partition will be first in a later one.
      if (isFirstWithData) this.#fail(state, noWholeBatch(node, fetched, data.records.length));
      return;
    }
    fetched.buffer?.add(fetch, nextOffset);
    state.servedAt = this.#served++;
    this.#collector.offer(state);
    if (nextOffset > fetchOffset) {
      state.backoff.reset();
    } else {
      const message = `Fetching ${state.name} at offset ${fetchOffset} from ${describeNode(node)} brings only earlier records.`;
      this.#cluster.retryLater(state.backoff, state.name, new KafkaError("NO_PROGRESS", message));
    }
  }

  /** Even from an answer that a seek has overtaken: a session tells of the end only when it moves. */
  #noteEnd({ owner, topicId }: FetchedPartition, { lastStableOffset, highWatermark }: PartitionData): void {
    const endOffset =
      this.#cluster.context.settings["isolation.level"] === "read_committed" ? lastStableOffset : highWatermark;
    if (endOffset >= 0n && topicId === owner.topicId) owner.endOffset = endOffset;
  }

  #prefer(state: PartitionState, id: number, now: number): void {
    const { metadata, context } = this.#cluster;
    state.preferredReplica = { id, until: now + context.settings["metadata.max.age.ms"] };
    if (metadata.node(id)) return;
    // Until we know that broker we ask the leader again, and it answers at once.
    metadata.invalidate(state.topic);
    state.backoff.fail();
  }

  /** No other field of a partition with an error can be trusted, but for the hint of a new leader. */
  #refused(node: Node, fetched: FetchedPartition, data: PartitionData, { nodeEndpoints }: FetchResponse): void {
    const { metadata } = this.#cluster;
    const { owner: state, topic, partition } = fetched;
    const wasFollower = state.preferredReplica !== undefined;
    state.preferredReplica = undefined;
    const error = brokerError(data.errorCode, { what: Fetch.name, node, topic, partition });

    if (data.errorCode === errorCodes.OFFSET_OUT_OF_RANGE) {
      // A follower may only be behind; and what was fetched earlier is still to be delivered and finished.
      if (wasFollower || !fetched.buffer?.isEmpty || state.isInCallersHands) state.backoff.fail();
      else this.#outOfRange(node, fetched);
    } else if (isTransient(error) && data.errorCode !== errorCodes.CORRUPT_MESSAGE) {
      const endpoints = nodeEndpoints.map(({ nodeId: id, host, port }) => ({ id, host, port }));
      metadata.invalidate(topic);
      if (!metadata.followHint(state, data.currentLeader, endpoints))
        this.#cluster.retryLater(state.backoff, topic, error);
    } else {
      this.#fail(state, error);
    }
  }

  #outOfRange(node: Node, { owner: state, topic, partition, fetchOffset }: FetchedPartition): void {
    const { settings } = this.#cluster.context;
    const strategy = outOfRangePolicy(settings);
    if (strategy === "none") {
      const message =
        `Offset ${fetchOffset} of ${state.name} is not in the log at ${describeNode(node)}, and the reset policy is "none". ` +
        "Seek to an offset that is.";
      this.#fail(state, new KafkaError("OFFSET_OUT_OF_RANGE", message, { topic, partition, offset: fetchOffset }));
    } else {
      state.reset(strategy, { from: fetchOffset, because: `Offset ${fetchOffset} of ${state.name} is out of range` });
    }
  }

  #fail(state: PartitionState, error: KafkaError): void {
    state.error = error;
    state.backoff.fail();
    this.#collector.offer(state);
  }
}

/** After a seek, a rebalance or a change of leader, the answer is to a question that we no longer have. */
function isStale({ owner, buffer, fetchOffset }: FetchedPartition): boolean {
  return owner.buffer !== buffer || buffer?.fetchOffset !== fetchOffset;
}

/** Java retries a fetch after UNKNOWN_SERVER_ERROR, and some services send it for passing faults. */
function isTransient(error: unknown): error is KafkaError {
  return isRetriable(error) || (error instanceof KafkaError && error.code === "UNKNOWN_SERVER_ERROR");
}

function noWholeBatch(
  node: Node,
  { topic, partition, fetchOffset: offset }: FetchedPartition,
  bytes: number,
): KafkaError {
  const message =
    `Fetching ${nameOf({ topic, partition })} at offset ${offset} from ${describeNode(node)} brought ${bytes} bytes and no whole batch. ` +
    "Its length is corrupt, or this service cuts large batches off: raise max.partition.fetch.bytes and fetch.max.bytes.";
  return new KafkaError("CORRUPT_MESSAGE", message, { topic, partition, offset });
}
