import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { allOf } from "../../network/futures.ts";
import type { Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { Assignment } from "../group/consumer/assignment.ts";
import type { Subscription } from "../subscription.ts";
import type { Demand } from "./demand.ts";
import type { Pending } from "./session-locks.ts";
import { keyOf, newPartition, type SharePartition } from "./share-partition.ts";
import { type SessionParts, ShareSession } from "./share-session.ts";

/** While another broker has a backlog, one that had nothing is asked this often. */
const PROBE_EVERY_MS = 50;
/** With fewer free handlers than brokers, the brokers take turns of this length. */
const TURN_MS = 100;

export interface FetcherParts extends SessionParts {
  readonly subscription: Subscription;
  readonly demand: Demand;
  assignment(): Assignment;
}

/** Routes the assigned partitions to their leaders' sessions, and divides the demand for records among those. */
export class ShareFetcher implements Manager {
  readonly #parts: FetcherParts;
  readonly #sessions = new Map<number, ShareSession>();
  #routes = new Map<string, { readonly partition: SharePartition; readonly leader: ShareSession | KafkaError }>();
  #routedFor: { readonly assignment: Assignment; readonly revisions: number } | undefined;
  #isClosing = false;

  constructor(parts: FetcherParts) {
    this.#parts = parts;
  }

  get partitionCount(): number {
    return this.#routes.size;
  }

  get lockDurationMs(): number | undefined {
    return this.#all.find(({ lockDurationMs }) => lockDurationMs !== undefined)?.lockDurationMs;
  }

  get canRenew(): boolean {
    return this.#all.every(({ canRenew }) => canRenew);
  }

  /** The partitions that are not being served, and why. */
  *failing(): Iterable<[SharePartition, KafkaError]> {
    for (const { partition, leader } of this.#routes.values()) {
      const error = leader instanceof KafkaError ? leader : (leader.error ?? partition.error);
      if (error) yield [partition, error];
    }
  }

  advance(now: number): number {
    if (!this.#isClosing) this.#route();
    const sessions = this.#all;
    let next = Math.min(...sessions.map((session) => session.advance(now)));
    next = Math.min(next, this.#fetch(sessions, now));
    return Math.min(next, ...sessions.map((session) => session.flush(now)));
  }

  commit(): Pending[] {
    this.#parts.cluster.scheduler.wake();
    return this.#all.flatMap((session) => session.commit());
  }

  giveBackWaiting(): void {
    for (const { locks } of this.#all) locks.giveBack("waiting");
  }

  close(): RequestFuture<unknown> {
    this.#isClosing = true;
    this.#parts.cluster.scheduler.wake();
    return allOf(this.#all.map((session) => session.close()));
  }

  /** Fails all that is still unacknowledged. */
  abandon(error: KafkaError): void {
    for (const { locks } of this.#all) {
      locks.lose(error);
      locks.advance(-Infinity, false);
    }
  }

  get #all(): ShareSession[] {
    return [...this.#sessions.values()];
  }

  #route(): void {
    const { cluster, subscription } = this.#parts;
    const { metadata, context } = cluster;
    const assignment = this.#parts.assignment();
    // Both only grow, so their sum changes whenever one does.
    const revisions = metadata.version + subscription.revision;
    if (assignment === this.#routedFor?.assignment && revisions === this.#routedFor.revisions) return;
    this.#routedFor = { assignment, revisions };

    const topics = subscription.topics ?? [];
    const names = new Map(topics.map((topic) => [metadata.topicId(topic), topic]));
    const before = this.#routes;
    const led = new Map<ShareSession, { node: Node; partitions: SharePartition[] }>();
    this.#routes = new Map();
    for (const { topicId, partitions } of assignment) {
      const topic = names.get(topicId);
      if (topic === undefined) {
        for (const name of topics) metadata.invalidate(name);
        continue;
      }
      for (const index of partitions) {
        const key = keyOf(topicId, index);
        const partition =
          before.get(key)?.partition ?? newPartition({ topic, partition: index }, topicId, context.backoff());
        const node = metadata.leader(partition);
        const leader = node instanceof KafkaError ? node : this.#session(node);
        this.#routes.set(key, { partition, leader });
        if (leader instanceof KafkaError) continue;
        if (!led.has(leader)) led.set(leader, { node: node as Node, partitions: [] });
        led.get(leader)?.partitions.push(partition);
      }
    }
    for (const session of this.#all) session.setPartitions(led.get(session)?.node, led.get(session)?.partitions ?? []);
  }

  #session(node: Node): ShareSession {
    const session = this.#sessions.get(node.id) ?? new ShareSession(this.#parts, node);
    this.#sessions.set(node.id, session);
    return session;
  }

  /**
   * A fetch locks what it brings, so each one reserves its part of the demand, and keeps it while the broker waits for
   * records. Therefore no broker may wait while another has a backlog.
   */
  #fetch(sessions: readonly ShareSession[], now: number): number {
    const { cluster, demand, buffer } = this.#parts;
    const { settings } = cluster.context;
    const leaders = sessions.filter(({ partitionCount }) => partitionCount > 0);
    const isBacklog = leaders.length > 1 && leaders.some(({ lastFetch }) => lastFetch.isFull);
    const dueAt = ({ lastFetch }: ShareSession) =>
      isBacklog && lastFetch.isEmpty ? lastFetch.endedAt + PROBE_EVERY_MS : now;
    const free = leaders.filter((session) => session.mayFetch(now));
    if (free.length === 0) return Infinity;
    const due = free
      .filter((each) => dueAt(each) <= now)
      .sort((a, b) => a.lastFetch.endedAt - b.lastFetch.endedAt || 0);

    const { count, mode } = demand.at(now, buffer.largestBatch);
    const wanted = count - buffer.waitingCount;
    let left = wanted - sessions.reduce((sum, session) => sum + session.reservedAt(now), 0);
    const longestMs = settings["fetch.max.wait.ms"];
    const maxWaitMs = isBacklog ? 0 : wanted < leaders.length ? Math.min(longestMs, TURN_MS) : longestMs;
    for (const [at, session] of due.entries()) {
      const maxBytes = buffer.grant(session.partitionCount, leaders.length);
      if (left <= 0 || maxBytes === 0) return Infinity;
      const part = isBacklog ? Math.ceil(left / (due.length - at)) : Math.max(1, Math.floor(wanted / leaders.length));
      const maxRecords = Math.min(part, left, settings["max.poll.records"]);
      left -= maxRecords;
      session.fetch({ maxRecords, maxBytes, maxWaitMs, mode }, now);
    }
    return Math.min(...free.map(dueAt).filter((time) => time > now));
  }
}
