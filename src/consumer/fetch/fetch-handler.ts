import { brokerError } from "../../cluster/broker-error.ts";
import { hasCode, isRetriable, KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import type { Meter } from "../../common/time/meter.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { describeNode, type Node } from "../../network/node.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { outOfRangePolicy } from "../config.ts";
import type { ConsumerCluster, Report } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { CompletedFetch, type FetchedData } from "./completed-fetch.ts";
import type { Lease } from "./fetch-memory.ts";
import type { FetchSession, SessionPartition } from "./fetch-session.ts";
import type { PartitionBuffer } from "./partition-buffer.ts";

type FetchResponse = ResponseOf<typeof Fetch>;
type PartitionData = FetchResponse["responses"][number]["partitions"][number];

type FetchSource = Pick<FetchedData, "node" | "roundTripMs">;

export interface FetchedPartition extends SessionPartition {
  readonly owner: PartitionState;
  readonly buffer: PartitionBuffer;
  /** The buffer's generation when the fetch was sent. */
  readonly generation: number;
}

/** Handles Fetch responses: records go into their partition's buffer, and errors to whoever can act on them. */
export class FetchHandler {
  readonly #cluster: ConsumerCluster;
  readonly #bytesFetched: Meter;
  readonly #report: Report;
  #lastBatchBytes = 0;

  constructor(cluster: ConsumerCluster, bytesFetched: Meter, report: Report) {
    this.#cluster = cluster;
    this.#bytesFetched = bytesFetched;
    this.#report = report;
  }

  /** The size of the batch seen last: the best guess for a partition that has had none yet. */
  get lastBatchBytes(): number {
    return this.#lastBatchBytes;
  }

  /** `listed` are the partitions that the request named. Says whether there were any records. */
  onResponse(
    source: FetchSource,
    session: FetchSession<FetchedPartition>,
    listed: readonly FetchedPartition[],
    response: FetchResponse,
    frame: Lease,
  ): boolean {
    const inRange = new Set(listed);
    let bytes = 0;
    for (const { topic, topicId, partitions } of response.responses) {
      for (const data of partitions) {
        const isFirstWithData = bytes === 0;
        bytes += data.records?.length ?? 0;
        const fetched = session.find(topic, topicId, data.partitionIndex);
        if (!fetched) continue;
        const isAccepted = data.errorCode === errorCodes.NONE;
        if (isAccepted) this.#noteEndOffset(fetched, data);
        else inRange.delete(fetched);
        if (isStale(fetched)) continue;
        if (isAccepted) this.#onData(source, fetched, data, frame, isFirstWithData);
        else this.#onPartitionError(source.node, fetched, data, response);
      }
    }
    // An incremental response leaves out a partition that has no news, so only the request shows that it is in range.
    for (const { owner, buffer, generation } of inRange) if (buffer.generation === generation) owner.markInRange();
    frame.resize(bytes);
    this.#bytesFetched.add(bytes);
    return bytes > 0;
  }

  /** The request as a whole failed. */
  onFailure(node: Node, asked: readonly FetchedPartition[], backoff: Backoff, error: unknown): void {
    for (const { owner } of asked) {
      owner.preferReplica(undefined);
      this.#cluster.metadata.invalidate(owner.topic);
    }
    if (isTransient(error)) {
      this.#cluster.retryLater(backoff, `fetch ${node.id}`, error);
    } else {
      backoff.fail();
      this.#report(error);
    }
  }

  #onData(
    { node, roundTripMs }: FetchSource,
    fetched: FetchedPartition,
    data: PartitionData,
    frame: Lease,
    isFirstWithData: boolean,
  ): void {
    const { settings, clock } = this.#cluster.context;
    const { owner: state, topic, partition, fetchOffset } = fetched;
    state.markInRange();
    if (data.preferredReadReplica >= 0) this.#prefer(state, data.preferredReadReplica, clock.now());
    if (!data.records?.length) return;

    const fetch = new CompletedFetch(data.records, frame.retain(data.records.buffer), {
      node,
      roundTripMs,
      arrivedAt: clock.now(),
      startOffset: fetchOffset,
      abortedTransactions: settings["isolation.level"] === "read_committed" ? (data.abortedTransactions ?? []) : [],
      options: {
        topic,
        partition,
        checkCrcs: settings["check.crcs"],
        copyBatches: true,
        View: settings.hooks?.View,
        maxDecompressedBytes: settings["batch.decompressed.max.bytes"],
      },
    });
    const nextOffset = fetch.endOffset();
    if (nextOffset === undefined) {
      fetch.release();
      // A broker promises a whole batch only to the first partition with data. This one will be first in a later response.
      if (isFirstWithData) this.#fail(state, noWholeBatch(node, fetched, data.records.length));
      return;
    }
    this.#lastBatchBytes = fetch.firstBatchBytes;
    fetched.buffer.add(fetch, nextOffset);
    if (nextOffset > fetchOffset) {
      state.backoff.reset();
    } else {
      const message = `Fetching ${state.name} at offset ${fetchOffset} from ${describeNode(node)} brings only earlier records.`;
      this.#retryLater(state, state.name, new KafkaError("NO_PROGRESS", message));
    }
  }

  /** Also from a response that a seek has made stale: a session repeats the end offset only when it moves. */
  #noteEndOffset({ owner, topicId }: FetchedPartition, { lastStableOffset, highWatermark }: PartitionData): void {
    const readCommitted = this.#cluster.context.settings["isolation.level"] === "read_committed";
    // A service without transactions gives no last stable offset.
    const endOffset = readCommitted && lastStableOffset >= 0n ? lastStableOffset : highWatermark;
    if (endOffset >= 0n && topicId === owner.topicId) owner.updateEndOffset(endOffset);
    this.#cluster.context.settings.hooks?.onHighWatermark(owner, highWatermark);
  }

  #prefer(state: PartitionState, id: number, now: number): void {
    const { metadata, context } = this.#cluster;
    state.preferReplica({ id, until: now + context.settings["metadata.max.age.ms"] });
    if (metadata.node(id)) return;
    // Until the metadata has that broker, fetches go to the leader, which answers at once. So they must back off.
    metadata.invalidate(state.topic);
    this.#retryLater(state);
  }

  /** With an error, no other field of the partition can be trusted, except the hint of a new leader. */
  #onPartitionError(node: Node, fetched: FetchedPartition, data: PartitionData, response: FetchResponse): void {
    const { metadata } = this.#cluster;
    const { owner: state, topic, partition } = fetched;
    const wasFollower = state.preferredReplica !== undefined;
    state.preferReplica(undefined);
    const error = brokerError(data.errorCode, { what: Fetch.name, node, topic, partition });

    if (data.errorCode === errorCodes.OFFSET_OUT_OF_RANGE) {
      // A follower may only be behind. And the records fetched earlier must be delivered and finished before a reset.
      if (wasFollower || !fetched.buffer.isEmpty) this.#retryLater(state);
      else if (state.hasUnfinished) this.#retryLater(state, state.name, resetMustWait(fetched));
      else this.#onOutOfRange(node, fetched);
    } else if (isTransient(error) && data.errorCode !== errorCodes.CORRUPT_MESSAGE) {
      const endpoints = response.nodeEndpoints.map(({ nodeId: id, host, port }) => ({ id, host, port }));
      metadata.invalidate(topic);
      if (!metadata.followHint(state, data.currentLeader, endpoints)) this.#retryLater(state, topic, error);
    } else {
      this.#fail(state, error);
    }
  }

  #onOutOfRange(node: Node, { owner: state, topic, partition, fetchOffset }: FetchedPartition): void {
    const strategy = outOfRangePolicy(this.#cluster.context.settings, state.isUncheckedSeek, topic);
    if (strategy === "none") {
      const message =
        `Offset ${fetchOffset} of ${state.name} is not in the log at ${describeNode(node)}, and the reset policy is "none". ` +
        "Seek to an offset that is.";
      this.#fail(state, new KafkaError("OFFSET_OUT_OF_RANGE", message, { topic, partition, offset: fetchOffset }));
    } else {
      const because = `Offset ${fetchOffset} of ${state.name} is out of range`;
      state.reset({ strategy, warning: { from: fetchOffset, because } });
    }
  }

  #retryLater(state: PartitionState, subject = "", error?: KafkaError): void {
    if (error) this.#cluster.retryLater(state.backoff, subject, error);
    else state.backoff.fail();
    state.markRetrying();
  }

  #fail(state: PartitionState, error: KafkaError): void {
    state.backoff.fail();
    state.fail(error);
  }
}

/** After a seek, a rebalance or a change of leader, the buffer no longer wants what was asked for. */
function isStale({ buffer, generation, fetchOffset }: FetchedPartition): boolean {
  return buffer.generation !== generation || buffer.fetchOffset !== fetchOffset;
}

/** Java retries a fetch after UNKNOWN_SERVER_ERROR, and some services send it for transient faults. */
function isTransient(error: unknown): error is KafkaError {
  return isRetriable(error) || hasCode(error, "UNKNOWN_SERVER_ERROR");
}

function resetMustWait({ owner, fetchOffset }: FetchedPartition): KafkaError {
  const message = `Offset ${fetchOffset} of ${owner.name} is out of range. The reset waits for offset ${owner.finished?.offset}, which is unfinished.`;
  return new KafkaError("OFFSET_OUT_OF_RANGE", message);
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
