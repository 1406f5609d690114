import { brokerError } from "../../cluster/broker-error.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { whenDone } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { Fetch } from "../../protocol/apis/fetch.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { FetchedPartition, FetchHandler } from "./fetch-handler.ts";
import type { FetchMemory } from "./fetch-memory.ts";
import { FetchSession, usesIds } from "./fetch-session.ts";

const LAST_VERSION_WITH_NAMES = 12;
const FIRST_SHORT_WAIT_MS = 5;

/** The fetches to one broker: one at a time, in a session, on a connection of their own. */
export class BrokerFetcher {
  isInFlight = false;
  readonly backoff: Backoff;
  readonly #cluster: ConsumerCluster;
  readonly #budget: FetchMemory;
  readonly #handler: FetchHandler;
  readonly #session = new FetchSession();
  /** The broker, as long as it answers. */
  #lastNode: Node | undefined;
  #shortWaitMs = FIRST_SHORT_WAIT_MS;

  constructor(cluster: ConsumerCluster, budget: FetchMemory, handler: FetchHandler) {
    this.#cluster = cluster;
    this.#budget = budget;
    this.#handler = handler;
    this.backoff = cluster.context.backoff();
  }

  /** `othersFollow` says that more of this broker's partitions will soon want fetching. */
  fetch(node: Node, states: PartitionState[], maxBytes: number, othersFollow: boolean): void {
    const { context, network, metadata, scheduler } = this.#cluster;
    const { settings } = context;
    const partitions = states
      .sort((a, b) => a.servedAt - b.servedAt)
      .map(
        (owner): FetchedPartition => ({
          topic: owner.topic,
          partition: owner.partition,
          topicId: owner.topicId,
          fetchOffset: owner.buffer?.fetchOffset as bigint,
          currentLeaderEpoch: metadata.partition(owner)?.leaderEpoch ?? -1,
          owner,
          buffer: owner.buffer,
        }),
      );
    const maxWaitMs = this.#waitMs(othersFollow);
    const body = {
      ...this.#session.request(partitions, settings["max.partition.fetch.bytes"]),
      maxWaitMs,
      minBytes: Math.min(settings["fetch.min.bytes"], maxBytes),
      maxBytes,
      isolationLevel: settings["isolation.level"] === "read_committed" ? 1 : 0,
      rackId: settings["client.rack"],
    };
    // An incremental request may list no topics at all, so it is the session that decides whether ids can be used.
    const maxVersion = usesIds(partitions) ? undefined : LAST_VERSION_WITH_NAMES;
    const timeoutMs = settings["request.timeout.ms"] + maxWaitMs;

    const lease = this.#budget.lease(maxBytes);
    this.isInFlight = true;
    const done = network
      .send(node, Fetch, body, {
        connection: `fetch ${node.id}`,
        maxVersion,
        timeoutMs,
        allocate: this.#budget.frames.take,
      })
      .compose((response) => {
        this.#session.onResponse(response);
        if (response.errorCode !== errorCodes.NONE) throw brokerError(response.errorCode, { what: Fetch.name, node });
        this.#lastNode = node;
        this.backoff.reset();
        if (this.#handler.onResponse(node, partitions, response, lease)) this.#shortWaitMs = FIRST_SHORT_WAIT_MS;
      });
    done.addListener({
      onFailure: (error) => {
        this.#session.reset();
        this.#lastNode = undefined;
        this.#handler.onFailure(node, partitions, this.backoff, error);
      },
    });
    whenDone(done, () => {
      this.isInFlight = false;
      lease.release();
      scheduler.wake();
    });
  }

  /** Never fails: a session that is left behind only waits to be evicted. */
  closeSession(): RequestFuture<unknown> {
    const request = this.#session.closeRequest();
    const node = this.#lastNode;
    if (!request || !node) return RequestFuture.success(undefined);
    const ignore = () => {};
    return this.#cluster.network
      .send(node, Fetch, request, { maxVersion: LAST_VERSION_WITH_NAMES })
      .compose(ignore, ignore);
  }

  /**
   * A fetch of idle partitions would hold the connection for `fetch.max.wait.ms` while a busy one that was left out
   * runs dry. So it waits briefly, and longer each time that nothing comes.
   */
  #waitMs(othersFollow: boolean): number {
    const longest = this.#cluster.context.settings["fetch.max.wait.ms"];
    const waitMs = othersFollow ? Math.min(this.#shortWaitMs, longest) : longest;
    this.#shortWaitMs = othersFollow ? waitMs * 2 : FIRST_SHORT_WAIT_MS;
    return waitMs;
  }
}
