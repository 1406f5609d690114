import { counted } from "../../common/text.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { showDuration, showList } from "../text/values.ts";
import { type Exchange, type Frame, type Request, requestOf, responseOf } from "../wire/frame.ts";
import type { Summary } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { anchorOf, brokerSaid, clientOf, type Finding, symptomOf, times } from "./finding.ts";
import type { Groups } from "./groups.ts";
import { type Bar, Bars } from "./lanes.ts";

type Acknowledgement =
  Request<"ShareAcknowledge">["topics"][number]["partitions"][number]["acknowledgementBatches"][number];

const [GAP, RELEASE, REJECT, RENEW] = [0, 2, 3, 4];
const CLOSE_SESSION = -1;
/** A partition's locks end with its leader. */
const LEADER_GONE: number[] = [
  errorCodes.NOT_LEADER_OR_FOLLOWER,
  errorCodes.FENCED_LEADER_EPOCH,
  errorCodes.UNKNOWN_TOPIC_OR_PARTITION,
  errorCodes.UNKNOWN_TOPIC_ID,
];
/** A record that is released at this delivery or later is more than a passing failure. */
const MANY_DELIVERIES = 3;
/** More than a broker locks in one partition. Beyond it, the capture must lack the acknowledgements. */
const MAX_HOLDS = 10_000;
const MAX_EXAMPLES = 3;

/** Offsets that a member has acquired, and not acknowledged yet. */
interface Hold {
  readonly partition: string;
  readonly first: bigint;
  readonly last: bigint;
  readonly deliveryCount: number;
  readonly from: number;
  readonly lockMs: number;
  readonly connection: number;
  readonly anchor: string;
}

interface Holder {
  readonly groupId: string;
  readonly memberId: string;
  readonly client: string;
  /** By partition. */
  readonly holds: Map<string, Hold[]>;
  readonly bars: Bars;
}

type Outcome = "lock-expired" | "records-released" | "records-rejected";

/** All the holds in one group that ended in one way. */
interface Tally {
  readonly outcome: Outcome;
  readonly groupId: string;
  readonly first: Hold;
  readonly holders: Set<Holder>;
  readonly examples: Set<string>;
  hasMore: boolean;
  count: number;
  records: bigint;
  longestMs: number;
  deliveries: number;
  message?: string;
}

/** Follows each record of a share group from its acquisition to its acknowledgement, or to the end of its lock. */
export class ShareRecords {
  readonly #names: TopicNames;
  readonly #groups: Groups;
  readonly #holders = new Map<string, Holder>();
  readonly #holdersByConnection = new Map<number, Set<Holder>>();
  readonly #tallies = new Map<string, Tally>();

  constructor(names: TopicNames, groups: Groups) {
    this.#names = names;
    this.#groups = groups;
  }

  barsOf(groupId: string, memberId: string): Bar[] {
    return this.#holders.get(`${memberId} ${groupId}`)?.bars.all ?? [];
  }

  onExchange({ request, response }: Exchange, { messages }: Summary): void {
    const asked = requestOf("ShareFetch", request) ?? requestOf("ShareAcknowledge", request);
    if (!request || !asked) return;
    const holder = this.#holderOf(asked.groupId ?? "", asked.memberId ?? "", request);
    const fetched = responseOf("ShareFetch", response);
    const errors = new Map<string, number>();
    for (const topic of (fetched ?? responseOf("ShareAcknowledge", response))?.responses ?? []) {
      for (const each of topic.partitions) {
        const code = "acknowledgeErrorCode" in each ? each.acknowledgeErrorCode : each.errorCode;
        errors.set(this.#names.ofPartition(topic, each.partitionIndex), code as number);
      }
    }
    for (const topic of asked.topics) {
      for (const { partitionIndex, acknowledgementBatches } of topic.partitions) {
        const partition = this.#names.ofPartition(topic, partitionIndex);
        const isRefused = errors.get(partition) === errorCodes.INVALID_RECORD_STATE;
        const message = messages.get("INVALID_RECORD_STATE");
        for (const run of acknowledgementBatches.flatMap(runsOf)) {
          for (const hold of take(holder, partition, run.first, run.last))
            this.#acknowledge(holder, hold, run.type, request.time, isRefused ? { message } : undefined);
        }
      }
    }
    const isOwn = ({ connection }: Hold) => connection === request.connection;
    if (asked.shareSessionEpoch === CLOSE_SESSION) this.#drop(holder, request.time, isOwn);
    if (!fetched || !response) return;
    const holders = this.#holdersByConnection.get(request.connection) ?? new Set();
    this.#holdersByConnection.set(request.connection, holders.add(holder));
    const acquired = {
      from: response.time,
      lockMs: fetched.acquisitionLockTimeoutMs,
      connection: request.connection,
      anchor: anchorOf(request),
    };
    for (const topic of fetched.responses) {
      for (const { partitionIndex, errorCode, acquiredRecords } of topic.partitions) {
        const partition = this.#names.ofPartition(topic, partitionIndex);
        if (LEADER_GONE.includes(errorCode))
          this.#drop(holder, response.time, (hold) => isOwn(hold) && hold.partition === partition);
        for (const { firstOffset: first, lastOffset: last, deliveryCount } of acquiredRecords) {
          for (const earlier of take(holder, partition, first, last)) this.#abandon(holder, earlier, response.time);
          put(holder, { ...acquired, partition, first, last, deliveryCount });
        }
      }
    }
  }

  /** The lost bytes may have acknowledged what is held, so nothing can be said of it. */
  onGap(connection: number): void {
    for (const holder of this.#holdersByConnection.get(connection) ?? [])
      remove(holder, (hold) => hold.connection === connection);
  }

  /** A session ends with its connection, and the broker releases its records. */
  onDisconnect(connection: number, time: number): void {
    for (const holder of this.#holdersByConnection.get(connection) ?? [])
      this.#drop(holder, time, (hold) => hold.connection === connection);
    this.#holdersByConnection.delete(connection);
  }

  onEnd(time: number): void {
    for (const holder of this.#holders.values()) this.#drop(holder, time, () => true);
  }

  findings(): Finding[] {
    return Array.from(this.#tallies.values(), (tally) => {
      const { outcome, groupId, first, count, holders } = tally;
      const names = Array.from(
        holders,
        ({ memberId, client }) => this.#groups.find(groupId)?.find(memberId)?.name ?? client,
      );
      const which = [...tally.examples].join(", ") + (tally.hasMore ? " and more" : "");
      return {
        kind: outcome,
        time: first.from,
        anchor: first.anchor,
        count,
        ...DESCRIPTIONS[outcome](tally, showList(new Set(names)), which),
      };
    });
  }

  #holderOf(groupId: string, memberId: string, request: Frame): Holder {
    const key = `${memberId} ${groupId}`;
    const holder = this.#holders.get(key) ?? {
      groupId,
      memberId,
      client: clientOf(request),
      holds: new Map(),
      bars: new Bars(),
    };
    this.#holders.set(key, holder);
    return holder;
  }

  /** A broker takes a late acknowledgement without complaint if it has given the record up, so the time counts too. */
  #acknowledge(holder: Holder, hold: Hold, type: number, time: number, refusal?: { message?: string }): void {
    if (type === GAP) return;
    if (time - hold.from > hold.lockMs || (refusal && time - hold.from > 0.9 * hold.lockMs)) {
      this.#expire(holder, hold, time).message ??= refusal?.message;
      return;
    }
    const verb = type === RELEASE ? "released" : type === REJECT ? "rejected" : undefined;
    const label = `${offsetsOf(hold)} ${verb ?? (type === RENEW ? "renewed" : "accepted")}`;
    holder.bars.add({ kind: verb ? "released" : "held", from: hold.from, to: time, label });
    if (refusal) return;
    if (type === RENEW) put(holder, { ...hold, from: time });
    if (type === REJECT) this.#count("records-rejected", holder, hold, time);
    if (type === RELEASE && hold.deliveryCount >= MANY_DELIVERIES) this.#count("records-released", holder, hold, time);
  }

  #drop(holder: Holder, time: number, isDropped: (hold: Hold) => boolean): void {
    for (const hold of remove(holder, isDropped)) this.#abandon(holder, hold, time);
  }

  #abandon(holder: Holder, hold: Hold, time: number): void {
    // The broker starts the lock a moment before its response is seen.
    if (time - hold.from > 0.9 * hold.lockMs) this.#expire(holder, hold, time);
    else holder.bars.add({ kind: "held", from: hold.from, to: time, label: `${offsetsOf(hold)} not acknowledged` });
  }

  #expire(holder: Holder, hold: Hold, time: number): Tally {
    const label = `${offsetsOf(hold)}, delivery ${hold.deliveryCount}: lock ran out`;
    holder.bars.add({ kind: "expired", from: hold.from, to: time, label });
    return this.#count("lock-expired", holder, hold, time);
  }

  #count(outcome: Outcome, holder: Holder, hold: Hold, time: number): Tally {
    const { groupId } = holder;
    const tally = this.#tallies.get(`${outcome} ${groupId}`) ?? {
      ...{ outcome, groupId, first: hold, holders: new Set(), examples: new Set() },
      ...{ hasMore: false, count: 0, records: 0n, longestMs: 0, deliveries: 0 },
    };
    this.#tallies.set(`${outcome} ${groupId}`, tally);
    tally.holders.add(holder);
    const example = `${hold.partition} ${offsetsOf(hold)}`;
    if (tally.examples.size < MAX_EXAMPLES) tally.examples.add(example);
    tally.hasMore ||= !tally.examples.has(example);
    tally.count++;
    tally.records += hold.last - hold.first + 1n;
    tally.longestMs = Math.max(tally.longestMs, time - hold.from);
    tally.deliveries = Math.max(tally.deliveries, hold.deliveryCount);
    return tally;
  }
}

const GIVES_UP = "The broker gives a record up at share.delivery.count.limit, which is 5 by default.";

const DESCRIPTIONS: Record<
  Outcome,
  (tally: Tally, who: string, which: string) => Pick<Finding, "severity" | "title" | "detail" | "explains">
> = {
  "lock-expired": ({ groupId, count, first, longestMs, deliveries, message }, who, which) => ({
    severity: "problem",
    title: `Record locks ran out ${times(count)} in share group ${groupId}`,
    detail:
      `${who} held ${which} for up to ${showDuration(longestMs)}, and a lock lasts ${showDuration(first.lockMs)}. ` +
      `${deliveries > 1 ? `A record was delivered ${times(deliveries)}.` : "Such records are delivered again."} ${GIVES_UP}` +
      `${brokerSaid(message)} Handle fewer records at a time, renew their locks, or raise share.record.lock.duration.ms.`,
    explains: [symptomOf(groupId, "INVALID_RECORD_STATE")],
  }),
  "records-released": ({ groupId, deliveries }, who, which) => ({
    severity: "warning",
    title: `Records of share group ${groupId} are released again and again`,
    detail: `${who} released ${which}, at up to delivery ${deliveries}. ${GIVES_UP} Look for a record that the handler always fails on.`,
  }),
  "records-rejected": ({ groupId, records }, who, which) => ({
    severity: "warning",
    title: `${who} rejected ${counted(Number(records), "record")} of share group ${groupId}`,
    detail: `The group will not get ${which} again.`,
  }),
};

function offsetsOf({ first, last }: Hold): string {
  return first === last ? `offset ${first}` : `offsets ${first} to ${last}`;
}

/** A batch has one type for all its offsets, or one for each. */
function runsOf({ firstOffset, lastOffset, acknowledgeTypes }: Acknowledgement) {
  const runs: { first: bigint; last: bigint; type: number }[] = [];
  for (const [at, type] of acknowledgeTypes.entries()) {
    const [offset, run] = [firstOffset + BigInt(at), runs.at(-1)];
    if (run?.type === type) run.last = offset;
    else runs.push({ first: offset, last: acknowledgeTypes.length === 1 ? lastOffset : offset, type });
  }
  return runs;
}

function put({ holds }: Holder, hold: Hold): void {
  const all = holds.get(hold.partition) ?? [];
  holds.set(hold.partition, all);
  if (all.push(hold) > MAX_HOLDS) all.shift();
}

function remove({ holds }: Holder, isRemoved: (hold: Hold) => boolean): Hold[] {
  return [...holds].flatMap(([partition, all]) => {
    holds.set(
      partition,
      all.filter((hold) => !isRemoved(hold)),
    );
    return all.filter(isRemoved);
  });
}

/** Removes these offsets from the member's holds, and returns the parts that it held. */
function take({ holds }: Holder, partition: string, first: bigint, last: bigint): Hold[] {
  const [kept, taken]: [Hold[], Hold[]] = [[], []];
  for (const hold of holds.get(partition) ?? []) {
    const [from, to] = [hold.first > first ? hold.first : first, hold.last < last ? hold.last : last];
    if (from > to) {
      kept.push(hold);
      continue;
    }
    taken.push({ ...hold, first: from, last: to });
    if (hold.first < from) kept.push({ ...hold, last: from - 1n });
    if (hold.last > to) kept.push({ ...hold, first: to + 1n });
  }
  holds.set(partition, kept);
  return taken;
}
