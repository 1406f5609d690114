import type { Context } from "../common/context.ts";
import { type Address, formatAddress } from "../common/transport.ts";
import type { Connection } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import type { LookupRoute } from "./hedged-lookup.ts";
import type { Node } from "./node.ts";

/** Rotation may open a connection, so it is limited to one in this time. A short-lived client never pays for it. */
const ROTATION_INTERVAL_MS = 5000;
/** A broker that has failed gets its turn again after this time. */
const FAILED_NODE_PAUSE_MS = 60_000;

export interface NodeStates {
  endpoint(node: Node): Endpoint;
  /** The connection that a lookup would use, if there is one. */
  connection(node: Node): Connection | undefined;
}

/** Chooses the broker for a request that any broker can answer. */
export class NodeSelector {
  /** The brokers of the latest metadata. */
  nodes: readonly Node[] = [];
  readonly #context: Context;
  readonly #states: NodeStates;
  /** For each kind of lookup, when it next rotates. */
  readonly #rotatesAt = new Map<string, number>();
  #lookups = 0;
  #bootstrap: { readonly addresses: readonly Address[]; readonly nodes: readonly Node[] } | undefined;

  constructor(context: Context, states: NodeStates) {
    this.#context = context;
    this.#states = states;
  }

  get bootstrap(): readonly Node[] {
    const addresses = this.#context.bootstrapServers();
    if (addresses !== this.#bootstrap?.addresses) {
      this.#bootstrap = { addresses, nodes: addresses.map((address, at) => ({ id: -1 - at, ...address })) };
    }
    return this.#bootstrap.nodes;
  }

  leastLoaded(): Node {
    return this.#ranked()[0] as Node;
  }

  /**
   * The brokers for one lookup. A broker that has lost the controller goes on answering, with old metadata and no error.
   * So lookups take turns among the connected brokers, and now and then go to the broker that was asked longest ago.
   * Each kind has its own turns: two kinds that alternate would otherwise each stay with one of two brokers.
   */
  route(kind: string): LookupRoute {
    const now = this.#context.clock.now();
    const ranked = this.#ranked(kind);
    const isDue = now >= (this.#rotatesAt.get(kind) ?? Infinity);
    if (isDue || !this.#rotatesAt.has(kind)) this.#rotatesAt.set(kind, now + ROTATION_INTERVAL_MS);
    const first = ((isDue && this.#askedLongestAgo(ranked, kind, now)) || ranked[0]) as Node;
    return {
      first: this.#markAsked(first, kind),
      isRotation: first !== ranked[0],
      next: (excluded) => {
        const addresses = new Set(excluded.map(formatAddress));
        const node = this.#ranked(kind).find((each) => !addresses.has(formatAddress(each)));
        // A copy, so that the lookup can tell two requests to one broker apart.
        return node && { ...this.#markAsked(node, kind) };
      },
    };
  }

  /** After a lookup has failed, the next one goes to another broker, even if that needs a new connection. */
  rotateNext(kind: string): void {
    this.#rotatesAt.set(kind, -Infinity);
  }

  #markAsked(node: Node, kind: string): Node {
    this.#states.endpoint(node).lastLookups.set(kind, ++this.#lookups);
    return node;
  }

  #askedLongestAgo(nodes: readonly Node[], kind: string, now: number): Node | undefined {
    const lastLookup = (node: Node) => this.#states.endpoint(node).lastLookups.get(kind) ?? 0;
    const eligible = nodes.filter((node) => {
      const { failure, lastAttemptAt } = this.#states.endpoint(node);
      return !failure || now >= lastAttemptAt + FAILED_NODE_PAUSE_MS;
    });
    return eligible.sort((a, b) => lastLookup(a) - lastLookup(b))[0];
  }

  /** The best first: connected with the fewest requests, then connecting, then tried longest ago, then failed. */
  #ranked(kind = ""): Node[] {
    const ranked = this.#candidates().map((node) => {
      const connection = this.#states.connection(node);
      const { failure, lastAttemptAt, lastLookups } = this.#states.endpoint(node);
      // Check for a failure first: the other connections to a frozen broker still look ready.
      const rank = failure ? 3 : connection?.isReady && !connection.isThrottled ? 0 : connection ? 1 : 2;
      const order = rank === 0 ? (connection?.load ?? 0) : Math.max(lastAttemptAt, -1);
      return { node, rank, order, turn: lastLookups.get(kind) ?? 0, tieBreaker: this.#context.random() };
    });
    ranked.sort((a, b) => a.rank - b.rank || a.order - b.order || a.turn - b.turn || a.tieBreaker - b.tieBreaker);
    return ranked.map(({ node }) => node);
  }

  /** If every known broker has failed, the bootstrap servers are candidates too (KIP-899). */
  #candidates(): readonly Node[] {
    const { nodes, bootstrap } = this;
    const mayRebootstrap = this.#context.settings["metadata.recovery.strategy"] === "rebootstrap";
    if (nodes.length === 0) return bootstrap;
    if (!mayRebootstrap || nodes.some((node) => !this.#states.endpoint(node).failure)) return nodes;
    // An address that is both is tried as a bootstrap server, which may turn out to be any broker of any cluster.
    const addresses = new Set(bootstrap.map(formatAddress));
    return [...nodes.filter((node) => !addresses.has(formatAddress(node))), ...bootstrap];
  }
}
