import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { groupBy } from "../../common/topic-partition.ts";
import { allOf } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { FetchCollector } from "../delivery/fetch-collector.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { SubscriptionState } from "../subscription.ts";
import { BrokerFetcher } from "./broker-fetcher.ts";
import type { FetchHandler } from "./fetch-handler.ts";

/** Keeps a response within what the network layer accepts. */
const MAX_FETCH_BYTES = 128 * 1024 * 1024;

/** Keeps a fetch in flight to every broker that has something for us, as far as the byte budget allows. */
export class Fetcher implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #subscription: SubscriptionState;
  readonly #collector: FetchCollector;
  readonly #handler: FetchHandler;
  readonly #brokers = new Map<number, BrokerFetcher>();

  constructor(
    cluster: ConsumerCluster,
    subscription: SubscriptionState,
    collector: FetchCollector,
    handler: FetchHandler,
  ) {
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#collector = collector;
    this.#handler = handler;
  }

  advance(now: number): number {
    const wanted = this.#subscription.all().filter((state) => state.isDeliverable && !state.error);
    const byNode = groupBy(wanted, (state) => this.#source(state, now));
    byNode.delete(undefined);

    let wakeAt = Infinity;
    for (const [node, states] of byNode as Map<Node, PartitionState[]>) {
      const broker = this.#broker(node);
      if (broker.isInFlight) continue;
      const due: PartitionState[] = [];
      for (const state of states) {
        if (state.need || state.buffer?.isFull !== false) continue;
        const dueAt = Math.max(state.backoff.retryAt, broker.backoff.retryAt);
        if (dueAt <= now) due.push(state);
        else wakeAt = Math.min(wakeAt, dueAt);
      }
      const plan = due.length > 0 ? this.#fitToBudget(due, byNode.size) : undefined;
      if (plan) broker.fetch(node, plan.states, plan.maxBytes, plan.states.length < states.length);
    }
    return wakeAt;
  }

  /** Frees the fetch sessions, of which a broker keeps only so many. */
  closeSessions(): RequestFuture<unknown> {
    return allOf([...this.#brokers.values()].map((broker) => broker.closeSession()));
  }

  /** The replica that the leader sent us to (KIP-392), or else the leader. */
  #source(state: PartitionState, now: number): Node | undefined {
    const { metadata } = this.#cluster;
    const preferred = state.preferredReplica;
    const replica = preferred && now < preferred.until ? metadata.node(preferred.id) : undefined;
    if (replica) return replica;
    state.preferredReplica = undefined;
    const leader = metadata.partition(state) && metadata.leader(state);
    return leader instanceof KafkaError ? undefined : leader;
  }

  #fitToBudget(
    states: PartitionState[],
    brokerCount: number,
  ): { states: PartitionState[]; maxBytes: number } | undefined {
    const { settings } = this.#cluster.context;
    const { budget } = this.#subscription;
    // Room for two fetches from each broker: one being read, and one in flight.
    const share = Math.floor(budget.fetchBytes / (2 * brokerCount));
    const asked = Math.min(
      settings["fetch.max.bytes"],
      settings["max.partition.fetch.bytes"] * states.length,
      MAX_FETCH_BYTES,
    );
    const maxBytes = Math.max(1, Math.min(asked, share));
    if (budget.available >= maxBytes) return { states, maxBytes };

    const starved = this.#collector.isStarving ? states.filter(({ buffer }) => buffer?.isEmpty) : [];
    if (starved.length === 0) return undefined;
    this.#reclaim(maxBytes);
    // However little is asked for, the broker sends one whole batch.
    return { states: starved, maxBytes: Math.max(1, Math.min(maxBytes, budget.available)) };
  }

  /** The budget is held by partitions that the caller is not reading. They must not starve the one that it would. */
  #reclaim(bytes: number): void {
    const { budget } = this.#subscription;
    const holders = this.#subscription.all().filter(({ buffer }) => buffer?.isEmpty === false);
    for (const { buffer, position } of holders) if (position) buffer?.unpin(position.offset);
    for (const state of holders) if (state.paused && budget.available < bytes) state.dropBuffered();
  }

  #broker(node: Node): BrokerFetcher {
    const broker =
      this.#brokers.get(node.id) ?? new BrokerFetcher(this.#cluster, this.#subscription.budget, this.#handler);
    this.#brokers.set(node.id, broker);
    return broker;
  }
}
