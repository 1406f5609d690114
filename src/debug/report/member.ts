import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import type { Frame } from "../wire/frame.ts";
import { anchorOf, clientOf } from "./finding.ts";

/** A period in which a member stays in one state. The timeline draws it as one bar. */
export interface MemberPeriod {
  readonly state: "joining" | "member" | "evicted";
  readonly from: number;
  to?: number;
  /** Under KIP-848 and in a share group, the member's epoch. */
  readonly generation?: number;
  /** Undefined if the capture began after the assignment. */
  readonly partitions?: readonly TopicPartition[];
}

export interface Eviction {
  readonly time: number;
  readonly lastHeartbeatAt: number;
  /** When the member next sent a request and learned of its eviction. */
  backAt?: number;
  /** The error of the member's last heartbeat, if it was sending heartbeats that failed. */
  readonly heartbeatError: string | undefined;
  isFenced?: boolean;
  /** The broker's error message. */
  message?: string;
}

/** One running consumer. It is a new `Member` each time it joins, and others may have the same client id. */
export class Client {
  readonly clientId: string | null;
  readonly members: Member[] = [];
  /** Its latest connection to the coordinator. */
  connection = 0;
  readonly #namesakes: Client[];

  /** Adds itself to `namesakes`, the group's clients with that client id. */
  constructor(clientId: string | null, namesakes: Client[]) {
    this.clientId = clientId;
    this.#namesakes = namesakes;
    namesakes.push(this);
  }

  /** It changes when a namesake appears, so ask only when the capture has been read. */
  get name(): string {
    return clientOf(this) + (this.#namesakes.length > 1 ? ` (${this.#namesakes.indexOf(this) + 1})` : "");
  }
}

/** A client's time in a group, from joining to leaving or eviction. */
export class Member {
  readonly id: string;
  readonly client: Client;
  readonly previous: Member | undefined;
  readonly joinedAt: number;
  readonly connection: number;
  readonly periods: MemberPeriod[] = [];
  next: Member | undefined;
  /** The exchange that best shows how it ended. */
  anchor: string;
  lastHeartbeatAt: number;
  /** Undefined under KIP-848, where the session timeout is a broker config. */
  sessionTimeoutMs: number | undefined;
  /** The rebalance timeout that it joined with. */
  maxPollIntervalMs: number | undefined;
  subscription: string | undefined;
  /** The error of the latest heartbeat. Undefined if the heartbeat was accepted. */
  heartbeatError: string | undefined;
  /** The member's latest assignment. */
  assignment: Pick<MemberPeriod, "generation" | "partitions"> = {};
  leftAt: number | undefined;
  leaveReason: string | null | undefined;
  eviction: Eviction | undefined;
  refusedCommits = 0;
  lastFetchAt: number | undefined;
  lastDeliveryAt: number | undefined;
  /** By partition, the offsets that it was given and has not committed. `to` is past the last. */
  readonly uncommitted = new Map<string, { from: bigint; to: bigint }>();
  #assigned: Set<string> | undefined;

  constructor(id: string, first: Frame, client: Client) {
    this.id = id;
    this.client = client;
    this.connection = first.connection;
    this.anchor = anchorOf(first);
    this.joinedAt = this.lastHeartbeatAt = first.time;
    this.previous = client.members.at(-1);
    if (this.previous) this.previous.next = this;
    client.members.push(this);
  }

  get name(): string {
    return this.client.name;
  }

  get isGone(): boolean {
    return this.leftAt !== undefined || this.eviction !== undefined;
  }

  /**
   * Whether it left because its application did not poll. Only LeaveGroup v5 gives a reason. Otherwise the sign is a
   * member that got records, fetched nothing for max.poll.interval.ms, and left just then or came back later.
   */
  get hasOverrun(): boolean {
    const { leftAt, leaveReason, lastFetchAt, maxPollIntervalMs: limitMs } = this;
    if (leftAt === undefined) return false;
    if (leaveReason) return /poll/i.test(leaveReason);
    if (!limitMs || lastFetchAt === undefined || this.lastDeliveryAt === undefined) return false;
    const idleMs = leftAt - lastFetchAt;
    return idleMs >= 0.9 * limitMs && (idleMs < limitMs + NOTICE_MS || this.next?.connection === this.connection);
  }

  /** The names of its partitions. Undefined if the capture began after the assignment. */
  get assigned(): ReadonlySet<string> | undefined {
    const { partitions } = this.assignment;
    this.#assigned ??= partitions && new Set(partitions.map(nameOf));
    return this.#assigned;
  }

  enter(period: MemberPeriod): void {
    if (period.state === "joining" && this.periods.at(-1)?.state === "joining") return;
    this.end(period.from);
    this.periods.push(period);
    if (period.state === "member") [this.assignment, this.#assigned] = [period, undefined];
  }

  end(time: number): void {
    const last = this.periods.at(-1);
    if (last) last.to ??= time;
  }

  onDelivery(partition: string, from: bigint, to: bigint, time: number): void {
    const earlier = this.uncommitted.get(partition)?.from ?? from;
    this.uncommitted.set(partition, { from: earlier < from ? earlier : from, to });
    this.lastDeliveryAt = time;
  }

  onCommit(partition: string, offset: bigint): void {
    const range = this.uncommitted.get(partition);
    if (range && offset < range.to) range.from = offset;
    else this.uncommitted.delete(partition);
  }
}

/** A client notices that its application is late at its next heartbeat, which is 5 s away at most by default. */
const NOTICE_MS = 6000;
