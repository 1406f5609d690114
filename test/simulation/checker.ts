import { nameOf } from "../../src/common/topic-partition.ts";
import type { HandlerRule } from "./handlers/rules.ts";
import { MAX_POLL_MS } from "./timings.ts";

export type Rule =
  | "every record is processed"
  | "records come in order"
  | "no commit is ahead of the work"
  | "no commit goes backwards"
  | "a partition has one holder"
  | "duplicates have a cause"
  | "listeners are called in order"
  | "listeners run while the caller waits"
  | "nothing is read once it is known to be lost"
  | "errors have a cause"
  | "the group settles"
  | "no busy loop"
  | "nothing is unhandled"
  | "close ends everything"
  | HandlerRule;

/** One member's time with one partition, from `onPartitionsAssigned` until it has been revoked or lost. */
export interface Holding {
  readonly member;
  readonly partition;
  /** The member's id and generation when it began. */
  readonly since;
  phase: "assigning" | "active" | "going";
  /** The lowest offset that it has cause to start from. */
  floor: number;
  /** The offset that must come next, once one has. */
  next?: number;
  /** The end of what the application has worked through. */
  processed?: number;
  /** The end of what counts as finished, and so must be committed when it is revoked. */
  finished?: number;
  /** How many of its records the application has in hand. */
  inHand: number;
  /** When it was given the latest of those. */
  deliveredAt?: number;
  /** The application was told that its last commit failed. */
  isExcused?: boolean;
  /** After a stall that has cost it the partition, until when the consumer has no excuse for reading on. */
  barredUntil?: number;
}

/** Further rules, which hear of these things before the checker's own do. */
export interface Observer {
  onAssigned(holding: Holding): void;
  /** `isClean`: it was revoked from a member of the group, with no excuse for a missing commit. */
  onGone(holding: Holding, isClean: boolean): void;
  onReceived(holding: Holding, record): void;
  onSeek(holding: Holding): void;
  onCommit(member, partition, offset: number, metadata: string): void;
}

const GIVING_UP = /over the session timeout|max.poll.interval.ms|without this member/;

/** Watches what applications and brokers see, and keeps the first rule that is broken. */
export class Checker {
  violation: { rule: Rule; detail: string } | undefined;
  readonly holdings = new Set<Holding>();
  observer: Observer | undefined;
  readonly #world;
  /** For each partition, the end of the unbroken run of records that someone has processed. */
  readonly #processed = new Map<object, number>();
  /** For each partition, the offsets that `markProcessed` was given. */
  readonly #marked = new Map<object, Set<number>>();
  /** The holdings of each partition. */
  readonly #holders = new Map<object, Holding[]>();
  /** The members that have sought backwards in each partition. */
  readonly #rewound = new Set<string>();

  constructor(world) {
    this.#world = world;
  }

  require(holds: unknown, rule: Rule, detail: string | (() => string)) {
    if (holds || this.violation) return;
    this.violation = { rule, detail: typeof detail === "string" ? detail : detail() };
    this.#world.trace(`BROKEN: ${rule}: ${this.violation.detail}`);
  }

  processedOf(partition) {
    return this.#processed.get(partition) ?? 0;
  }

  isProcessed(partition, offset: number) {
    return offset < this.processedOf(partition) || this.#isMarked(partition, offset);
  }

  heldBy(member) {
    return [...this.holdings].filter((holding) => holding.member === member);
  }

  onAssigned(member, partitions): Holding[] {
    const since = member.consumer.groupMetadata();
    return partitions.map((given) => {
      const partition = this.#world.cluster.find(given.topic, given.partition);
      const holding: Holding = { member, partition, since, phase: "assigning", floor: partition.committed, inHand: 0 };
      const others = this.#holders.get(partition) ?? [];
      for (const other of others) {
        const what = `${member.name} was given ${partition.name}, which ${other.member.name} holds`;
        this.require(other.member !== member, "listeners are called in order", what);
        this.require(!this.#isRightful(other) || !this.#isRightful(holding), "a partition has one holder", what);
      }
      this.holdings.add(holding);
      this.#holders.set(partition, [...others, holding]);
      this.observer?.onAssigned(holding);
      return holding;
    });
  }

  /** The listener has been called to say that these are revoked or lost. */
  onGoing(member, partitions, areLost = false): Holding[] {
    return partitions.flatMap((partition) => {
      const holding = this.holdingOf(member, partition);
      // A handler that has overrun max.poll.interval.ms may never return, so the loss does not wait for it.
      const isIdle = !holding?.inHand || (areLost && this.#world.clock.now() >= holding.deliveredAt + MAX_POLL_MS - 1);
      const isReady = member.isLeaving ? holding?.phase !== "going" : holding?.phase === "active" && isIdle;
      this.require(
        holding && isReady,
        "listeners are called in order",
        () => `${member.name} was told to give up ${nameOf(partition)}, which is ${holding?.phase ?? "not its own"}`,
      );
      if (holding) holding.phase = "going";
      return holding ?? [];
    });
  }

  /** That listener has returned. */
  onGone(holding: Holding, wasRevoked: boolean) {
    const { member, partition, finished = -1, isExcused } = holding;
    const isClean = wasRevoked && !isExcused && this.#isRightful(holding);
    this.observer?.onGone(holding, isClean);
    this.require(
      !isClean || partition.committed >= finished,
      "duplicates have a cause",
      `${member.name} gave up ${partition.name} having finished ${finished}, and ${partition.committed} is committed`,
    );
    // The group may not know yet that a member has given up; and one that is leaving does not join again to find out.
    const hasGivenUp = member.isLeaving || member.warnings.some((warning) => GIVING_UP.test(warning));
    this.require(
      wasRevoked || hasGivenUp || !this.#isRightful(holding),
      "duplicates have a cause",
      `${member.name} took ${partition.name} for lost, though the group still counts it as its own`,
    );
    this.holdings.delete(holding);
    this.#holders.set(
      partition,
      this.#holders.get(partition).filter((other) => other !== holding),
    );
  }

  onSeek(holding: Holding, offset: number) {
    this.observer?.onSeek(holding);
    holding.floor = offset;
    holding.next = offset;
    this.#rewound.add(`${holding.member.name} ${holding.partition.name}`);
  }

  /** The application has a record, in whatever order. */
  onReceived(member, record): Holding | undefined {
    const holding = this.holdingOf(member, record);
    const what = `${member.name} got ${nameOf(record)}@${record.offset}`;
    this.#world.trace(what);
    this.require(holding?.phase === "active", "listeners are called in order", `${what}, and does not hold it`);
    if (!holding) return undefined;

    const { group, clock } = this.#world;
    const rule = "nothing is read once it is known to be lost";
    this.require(group.standingOf(holding.since) !== "left", rule, `${what} after leaving`);
    this.require(clock.now() >= (holding.barredUntil ?? 0), rule, `${what} after a stall`);
    this.observer?.onReceived(holding, record);
    holding.inHand++;
    holding.deliveredAt = clock.now();
    return holding;
  }

  /** The application has a record, which must be the next of its partition. */
  onDelivered(member, record): Holding | undefined {
    const holding = this.onReceived(member, record);
    if (!holding) return undefined;
    const offset = Number(record.offset);
    const what = `${member.name} got ${nameOf(record)}@${offset}`;
    const { floor, partition } = holding;
    let { next } = holding;
    while (next < offset && this.#isMarked(partition, next)) next++;
    if (next !== undefined) {
      this.require(offset === next, "records come in order", `${what} in place of ${next}`);
    } else {
      const processed = this.processedOf(partition);
      this.require(offset <= processed, "every record is processed", `${what} first, passing over ${processed}`);
      const isBehind = offset < Math.min(floor, partition.committed);
      this.require(!isBehind, "duplicates have a cause", `${what} first, though ${floor} was committed`);
    }
    holding.next = offset + 1;
    return holding;
  }

  onProcessed(holding: Holding, offset: number) {
    holding.inHand--;
    holding.processed = offset + 1;
    if (offset === this.processedOf(holding.partition)) this.#advance(holding.partition, offset + 1);
  }

  /** A holder may skip this offset: it is a transaction's marker, or a record that a commit's metadata may list. */
  markProcessed(partition, offset: number) {
    if (!this.#marked.has(partition)) this.#marked.set(partition, new Set());
    this.#marked.get(partition).add(offset);
    this.#advance(partition, this.processedOf(partition));
  }

  /** The application has thrown, or broken out of its loop, with the records from this one on in hand. */
  onPutBack(holding: Holding, offset: number) {
    holding.inHand = 0;
    holding.next = offset;
  }

  /** `over` is the offset that the group had before. */
  onCommit(member, { partition, offset, metadata, over }, isStored: boolean) {
    this.observer?.onCommit(member, partition, offset, metadata);
    const what = `${member.name} committed ${partition.name}@${offset}`;
    const processed = this.processedOf(partition);
    this.require(offset <= processed, "no commit is ahead of the work", `${what} with ${processed} processed`);
    this.require(
      !isStored || offset >= over || this.#rewound.has(`${member.name} ${partition.name}`),
      "no commit goes backwards",
      `${what} over ${over}`,
    );
  }

  holdingOf(member, { topic, partition }) {
    const holders = this.#holders.get(this.#world.cluster.find(topic, partition));
    return holders?.find((holding) => holding.member === member);
  }

  #advance(partition, from: number) {
    let end = from;
    while (this.#isMarked(partition, end)) end++;
    this.#processed.set(partition, end);
  }

  #isMarked(partition, offset: number) {
    return this.#marked.get(partition)?.has(offset) === true;
  }

  #isRightful({ member, since }: Holding) {
    return !member.process.isDead && this.#world.group.standingOf(since) === "member";
  }
}
