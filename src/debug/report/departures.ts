import { namesOf } from "../../common/topic-partition.ts";
import { showDuration, showList, showTime } from "../text/values.ts";
import { brokerSaid, type Finding, symptomOf } from "./finding.ts";
import type { Group } from "./group.ts";
import type { Eviction, Member } from "./member.ts";

/** Why a member is no longer in its group. */
export type Departure = "left" | "overran" | "silent" | "slow handler" | "slow to rejoin" | "refused" | "fenced";

export const ADVICE: Record<Exclude<Departure, "left" | "refused">, string> = {
  overran: "Handle fewer records at a time (max.poll.records), or raise max.poll.interval.ms.",
  silent: "Look for a crash, a blocked event loop, a long pause or a broken network.",
  "slow handler": "Look for a slow handler that holds up the heartbeats, or raise session.timeout.ms.",
  "slow to rejoin": "So it was removed, or was too slow to rejoin: check max.poll.interval.ms.",
  fenced: "It was fenced: its epoch was stale, or it was too slow to give partitions up.",
};

/** Records that arrive this long before a member's last heartbeat may be what silenced it. */
const HEARTBEAT_INTERVAL_MS = 3000;

export function departureOf(member: Member): Departure {
  const { eviction, sessionTimeoutMs = 0, lastDeliveryAt = -Infinity, uncommitted } = member;
  if (!eviction) return member.hasOverrun ? "overran" : "left";
  if (eviction.isFenced) return "fenced";
  if (eviction.heartbeatError) return "refused";
  if (silenceOf(eviction) < sessionTimeoutMs) return "slow to rejoin";
  // A member that never comes back may have crashed.
  if (eviction.backAt === undefined) return "silent";
  const wasBusy = uncommitted.size > 0 && lastDeliveryAt > eviction.lastHeartbeatAt - HEARTBEAT_INTERVAL_MS;
  return wasBusy ? "slow handler" : "silent";
}

export function goneAt({ eviction, leftAt, joinedAt }: Member): number {
  return eviction?.time ?? leftAt ?? joinedAt;
}

export function silenceOf({ backAt, time, lastHeartbeatAt }: Eviction): number {
  return (backAt ?? time) - lastHeartbeatAt;
}

/** Where a member's unfinished work begins, in each partition. */
export function backlogOf({ uncommitted }: Member): string[] {
  return Array.from(uncommitted, ([partition, { from }]) => `${partition} from offset ${from}`);
}

export function adviceFor(member: Member): string {
  const departure = departureOf(member);
  if (departure === "refused")
    return `It sent them, and got ${member.eviction?.heartbeatError}: look at its coordinator.`;
  return departure === "left" ? "" : ADVICE[departure] + brokerSaid(member.eviction?.message);
}

/** For a member that was evicted, or overran max.poll.interval.ms. */
export function describeDeparture(member: Member, group: Group): Finding {
  const { name, eviction, sessionTimeoutMs, maxPollIntervalMs, assignment, anchor } = member;
  const departure = departureOf(member);
  const isBusy = departure === "slow handler" || (departure === "overran" && member.uncommitted.size > 0);
  const advice = `${isBusy ? `It had been given ${showList(backlogOf(member))}. ` : ""}${adviceFor(member)}`;
  const common = { severity: "problem", time: goneAt(member), count: 1, anchor } as const;
  if (!eviction) {
    const limit = maxPollIntervalMs ? `, which is ${showDuration(maxPollIntervalMs)}` : "";
    return {
      ...common,
      kind: "poll-timeout",
      title: `${name} gave up its place in ${group.name}`,
      detail: `Its application did not ask for records within max.poll.interval.ms${limit}. ${advice}`,
    };
  }
  const gap = `${eviction.backAt === undefined ? "at least " : ""}${showDuration(silenceOf(eviction))}`;
  const limit = sessionTimeoutMs === undefined ? "" : `, and its session timeout is ${showDuration(sessionTimeoutMs)}`;
  const silence = departure === "silent" || isBusy ? "sent no heartbeat" : "had no heartbeat accepted";
  const lost = assignment.partitions?.length ? ` It lost ${namesOf(assignment.partitions)}.` : "";
  return {
    ...common,
    kind: "eviction",
    title: `${name} was evicted from ${group.name}`,
    detail: `It ${silence} for ${gap} after ${showTime(eviction.lastHeartbeatAt)}${limit}.${lost} ${advice}`,
    explains: ["UNKNOWN_MEMBER_ID", "FENCED_MEMBER_EPOCH"].map((seen) => symptomOf(group.id, seen)),
  };
}
