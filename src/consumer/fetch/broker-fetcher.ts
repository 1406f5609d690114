import { brokerError } from "../../cluster/broker-error.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { whenDone } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { ConsumerCluster } from "../context.ts";
import type { FetchedPartition, FetchHandler } from "./fetch-handler.ts";
import type { FetchDemand, FetchMemory } from "./fetch-memory.ts";
import { FetchSession } from "./fetch-session.ts";
import type { PartitionBuffer } from "./partition-buffer.ts";

const LAST_VERSION_WITH_NAMES = 12;
const FIRST_SHORT_WAIT_MS = 5;

/** The fetches to one broker: one at a time, in a session, on a connection of their own. */
export class BrokerFetcher {
  readonly #cluster: ConsumerCluster;
  readonly #memory: FetchMemory;
  readonly #handler: FetchHandler;
  readonly #backoff: Backoff;
  readonly #session = new FetchSession<FetchedPartition>();
  /** The partitions that are read from this broker, and the bytes that each wants now; undefined if it wants none. */
  readonly #partitions = new Map<PartitionBuffer, number | undefined>();
  #wantingCount = 0;
  #wantedBytes = 0;
  /** Those that want a fetch and have nothing buffered. */
  readonly #empty = new Set<PartitionBuffer>();
  #starvedSince: number | undefined;
  #isInFlight = false;
  /** The broker and the time of its last response, until a fetch fails. */
  #lastResponse: { readonly node: Node; readonly at: number } | undefined;
  #shortWaitMs = FIRST_SHORT_WAIT_MS;
  /** The shortest time that a fetch has taken since the last failure, after which the broker may be elsewhere. */
  #roundTripMs = Infinity;

  constructor(cluster: ConsumerCluster, memory: FetchMemory, handler: FetchHandler) {
    this.#cluster = cluster;
    this.#memory = memory;
    this.#handler = handler;
    this.#backoff = cluster.context.backoff();
  }

  get hasPartitions(): boolean {
    return this.#partitions.size > 0;
  }

  /** When the next fetch may go; Infinity while there is nothing to ask for, or one is in flight. */
  get dueAt(): number {
    return this.#isInFlight || this.#wantingCount === 0 ? Infinity : this.#backoff.retryAt;
  }

  demand(now: number): FetchDemand {
    this.#starvedSince = this.#empty.size > 0 ? (this.#starvedSince ?? now) : undefined;
    return { bytes: this.#wantedBytes, starvedSince: this.#starvedSince };
  }

  /** Whether a response since `time` has told of this partition's end offset, or shown that it has not moved. */
  hasWatched({ state }: PartitionBuffer, time: number): boolean {
    return (this.#lastResponse?.at ?? -Infinity) >= time && this.#session.get(state.name)?.owner === state;
  }

  /** Adds or updates a partition that is read from this broker. */
  update(buffer: PartitionBuffer, wantsFetch: boolean): void {
    this.remove(buffer);
    const { state, fetchOffset, generation } = buffer;
    const partitionMaxBytes = wantsFetch ? buffer.fetchBytes(this.#handler.lastBatchBytes) : undefined;
    this.#partitions.set(buffer, partitionMaxBytes);
    if (partitionMaxBytes === undefined) return;
    this.#wantingCount++;
    this.#wantedBytes += partitionMaxBytes;
    if (buffer.isEmpty) this.#empty.add(buffer);
    this.#session.set(state.name, {
      topic: state.topic,
      partition: state.partition,
      topicId: state.topicId,
      fetchOffset,
      currentLeaderEpoch: this.#cluster.metadata.partition(state)?.leaderEpoch ?? -1,
      partitionMaxBytes,
      owner: state,
      buffer,
      generation,
    });
  }

  remove(buffer: PartitionBuffer): void {
    const bytes = this.#partitions.get(buffer);
    this.#partitions.delete(buffer);
    if (bytes === undefined) return;
    this.#wantingCount--;
    this.#wantedBytes -= bytes;
    this.#empty.delete(buffer);
    this.#session.delete(buffer.state.name, buffer.state);
  }

  fetch(node: Node, maxBytes: number): void {
    const { context, network, scheduler } = this.#cluster;
    const { settings, clock } = context;
    const session = this.#session;
    const { request, listed } = session.nextRequest();
    const maxWaitMs = this.#waitMs();
    const body = {
      ...request,
      maxWaitMs,
      minBytes: Math.min(settings["fetch.min.bytes"], maxBytes),
      maxBytes,
      isolationLevel: settings["isolation.level"] === "read_committed" ? 1 : 0,
      rackId: settings["client.rack"],
    };

    const lease = this.#memory.lease(maxBytes);
    this.#isInFlight = true;
    this.#starvedSince = undefined;
    const onEnd = settings.hooks?.onFetch(node.id);
    const sentAt = clock.now();
    const done = network
      .send(node, Fetch, body, {
        connection: `fetch ${node.id}`,
        // An incremental request may list no topics at all, so the session decides whether ids can be used.
        maxVersion: session.usesIds ? undefined : LAST_VERSION_WITH_NAMES,
        timeoutMs: settings["request.timeout.ms"] + maxWaitMs,
        allocate: this.#memory.frames.take,
      })
      .compose((response) => {
        session.onResponse(response);
        if (response.errorCode !== errorCodes.NONE) throw brokerError(response.errorCode, { what: Fetch.name, node });
        this.#lastResponse = { node, at: clock.now() };
        this.#backoff.reset();
        this.#roundTripMs = Math.min(this.#roundTripMs, clock.now() - sentAt);
        const source = { node, roundTripMs: this.#roundTripMs };
        if (this.#handler.onResponse(source, session, listed, response, lease)) this.#shortWaitMs = FIRST_SHORT_WAIT_MS;
      });
    done.addListener({
      onFailure: (error) => {
        session.reset();
        this.#lastResponse = undefined;
        this.#roundTripMs = Infinity;
        this.#handler.onFailure(node, session.partitions(), this.#backoff, error);
      },
    });
    whenDone(done, () => {
      this.#isInFlight = false;
      lease.release();
      onEnd?.();
      scheduler.wake();
    });
  }

  /** Never fails: a broker evicts a forgotten session by itself. */
  closeSession(): RequestFuture<unknown> {
    const request = this.#session.closeRequest();
    const node = this.#lastResponse?.node;
    if (!request || !node) return RequestFuture.success(undefined);
    const ignore = () => {};
    return this.#cluster.network
      .send(node, Fetch, request, { maxVersion: LAST_VERSION_WITH_NAMES })
      .compose(ignore, ignore);
  }

  /**
   * A fetch of idle partitions would hold the connection for `fetch.max.wait.ms`, while a busy partition that was left
   * out runs out of records. So if any is left out, the fetch waits briefly, and longer each time that nothing comes.
   */
  #waitMs(): number {
    const longest = this.#cluster.context.settings["fetch.max.wait.ms"];
    const isPartial = this.#wantingCount < this.#partitions.size;
    const waitMs = isPartial ? Math.min(this.#shortWaitMs, longest) : longest;
    this.#shortWaitMs = isPartial ? waitMs * 2 : FIRST_SHORT_WAIT_MS;
    return waitMs;
  }
}
