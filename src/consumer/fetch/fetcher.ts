import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { allOf } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { WorkList } from "../partition/work-list.ts";
import { BrokerFetcher } from "./broker-fetcher.ts";
import type { FetchBuffer } from "./fetch-buffer.ts";
import type { FetchHandler } from "./fetch-handler.ts";

/** Routes each partition to a broker, and keeps a fetch in flight to every broker as far as memory allows. */
export class Fetcher implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #buffers: FetchBuffer;
  readonly #handler: FetchHandler;
  readonly #work: WorkList;
  /** By node id. A broker that has just fetched moves to the end, so each gets its turn at free memory. */
  readonly #brokers = new Map<number, BrokerFetcher>();
  readonly #routes = new Map<PartitionState, BrokerFetcher>();

  constructor(cluster: ConsumerCluster, assignment: Assignment, buffers: FetchBuffer, handler: FetchHandler) {
    this.#cluster = cluster;
    this.#buffers = buffers;
    this.#handler = handler;
    this.#work = new WorkList(cluster, assignment);
    buffers.onDemand(({ state }) => this.#work.addForNextTurn(state));
  }

  advance(now: number): number {
    this.#routeChanged(now);
    const { memory } = this.#buffers;
    const brokers = [...this.#brokers].filter(([, broker]) => broker.hasPartitions);
    let wakeAt = Infinity;
    for (const [id, broker] of brokers) {
      const node = this.#cluster.metadata.node(id);
      if (broker.dueAt > now || !node) {
        if (node) wakeAt = Math.min(wakeAt, broker.dueAt);
        continue;
      }
      const demand = broker.demand(now);
      const maxBytes = memory.grant(demand, brokers.length, now);
      if (maxBytes > 0) {
        broker.fetch(node, maxBytes);
        this.#brokers.delete(id);
        this.#brokers.set(id, broker);
      } else if (demand.starvedSince !== undefined) {
        wakeAt = Math.min(wakeAt, memory.retryAt(now));
        // The brokers behind it must not take the room that it is waiting for.
        break;
      }
    }
    return Math.min(wakeAt, this.#work.nextAt);
  }

  /** Whether fetch responses since `time` have kept the partition's end offset up to date. */
  hasWatched(state: PartitionState, time: number): boolean {
    return this.#routes.get(state)?.hasWatched(this.#buffers.of(state), time) === true;
  }

  /** Frees the fetch sessions, of which a broker keeps only so many. */
  closeSessions(): RequestFuture<unknown> {
    return allOf([...this.#brokers.values()].map((broker) => broker.closeSession()));
  }

  #routeChanged(now: number): void {
    for (const state of this.#work.take(now)) {
      const buffer = this.#buffers.of(state);
      const node = state.isDeliverable && !state.error ? this.#source(state, now) : undefined;
      const broker = node && this.#broker(node);
      if (this.#routes.get(state) !== broker) this.#routes.get(state)?.remove(buffer);
      if (!broker) {
        this.#routes.delete(state);
        continue;
      }
      this.#routes.set(state, broker);
      const { retryAt } = state.backoff;
      const wantsFetch = state.fetchState.kind === "fetching" && buffer.wantsFetch;
      broker.update(buffer, wantsFetch && retryAt <= now);
      if (wantsFetch && retryAt > now) this.#work.addAt(state, retryAt);
      else if (state.preferredReplica) this.#work.addAt(state, state.preferredReplica.until);
    }
  }

  /** The replica that the leader sent us to (KIP-392), or else the leader. */
  #source(state: PartitionState, now: number): Node | undefined {
    const { metadata } = this.#cluster;
    const preferred = state.preferredReplica;
    const replica = preferred && now < preferred.until ? metadata.node(preferred.id) : undefined;
    if (replica) return replica;
    state.preferReplica(undefined);
    const leader = metadata.partition(state) && metadata.leader(state);
    return leader instanceof KafkaError ? undefined : leader;
  }

  #broker({ id }: Node): BrokerFetcher {
    const broker = this.#brokers.get(id) ?? new BrokerFetcher(this.#cluster, this.#buffers.memory, this.#handler);
    this.#brokers.set(id, broker);
    return broker;
  }
}
