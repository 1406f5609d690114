import { counted } from "../../common/text.ts";
import { groupBy } from "../../common/topic-partition.ts";
import { showDuration, showList } from "../text/values.ts";
import { ADVICE, adviceFor, backlogOf, type Departure, departureOf, goneAt, silenceOf } from "./departures.ts";
import { type Finding, symptomOf, times } from "./finding.ts";
import type { Group, Rebalance } from "./group.ts";
import type { Member } from "./member.ts";

/** Members that drop out of a group, come back and drop out again. */
export interface Loop {
  /** In the order in which they went. */
  readonly members: Member[];
  readonly rebalances: Rebalance[];
}

/** It is a loop when this many members have joined since the first one went, and have gone too. */
const MIN_RELAPSES = 2;
/** Beyond a member's timeouts, the time that a round may take: to restart, join and get the records again. */
const ROUND_MS = 10_000;
/** What a member that is no longer one is told. */
const ERRORS = [
  "UNKNOWN_MEMBER_ID",
  "ILLEGAL_GENERATION",
  "REBALANCE_IN_PROGRESS",
  "FENCED_MEMBER_EPOCH",
  "STALE_MEMBER_EPOCH",
];

export function loopsOf(group: Group): Loop[] {
  const gone = group.members.filter(({ isGone }) => isGone).sort((a, b) => goneAt(a) - goneAt(b));
  // Members that leave of their own accord count client by client, so that a rolling restart is no loop.
  const suspects = groupBy(gone, (member) => (departureOf(member) === "left" ? member.client : undefined));
  return [...suspects.values()].flatMap(runsOf).flatMap((members) => {
    const first = members[0] as Member;
    if (members.filter(({ joinedAt }) => joinedAt >= goneAt(first)).length < MIN_RELAPSES) return [];
    const from = first.eviction?.lastHeartbeatAt ?? goneAt(first);
    const to = members.reduce((latest, member) => Math.max(latest, returnOf(member)), from);
    return { members, rebalances: group.rebalances.filter(({ startedAt }) => startedAt >= from && startedAt <= to) };
  });
}

function roundOf({ sessionTimeoutMs = 45_000, maxPollIntervalMs = 0 }: Member): number {
  return 2 * Math.max(sessionTimeoutMs, maxPollIntervalMs) + ROUND_MS;
}

/** When the member's client was on its way back, if that was soon. Otherwise when it went. */
function returnOf(member: Member): number {
  const backAt = member.next?.joinedAt ?? (member.eviction?.backAt ?? Infinity) + ROUND_MS;
  return backAt - goneAt(member) <= roundOf(member) ? Math.max(backAt, goneAt(member)) : goneAt(member);
}

/** Splits departures where the group was quiet for longer than a round takes. */
function runsOf(members: Member[]): Member[][] {
  const runs: Member[][] = [];
  for (const [at, member] of members.entries()) {
    const before = members[at - 1];
    if (before && goneAt(member) - goneAt(before) <= roundOf(member)) runs.at(-1)?.push(member);
    else runs.push([member]);
  }
  return runs;
}

export function describeLoop({ members, rebalances }: Loop, group: Group): Finding {
  const [first, last] = [members[0] as Member, members.at(-1) as Member];
  const [departure, alike] = commonest(members, (member) => [departureOf(member)])[0] as [Departure, Member[]];
  const names = new Set(members.map(({ name }) => name).sort());
  const verb = departure === "left" || departure === "overran" ? "left" : `${names.size > 1 ? "were" : "was"} evicted`;
  const backlogs = commonest(members, backlogOf);
  const rounds = backlogs[0]?.[1].length ?? 0;
  const stuck = rounds > 1 ? backlogs.filter(([, those]) => those.length === rounds).map(([backlog]) => backlog) : [];
  const refused = members.reduce((sum, { refusedCommits }) => sum + refusedCommits, 0);
  const isLate = departure === "left" && alike.every(hasOutstayed);
  const sentences = [
    `${showList(names)} ${verb} ${times(members.length)} in ${showDuration(goneAt(last) - goneAt(first))}.`,
    causeOf(departure, alike),
    stuck.length > 0 &&
      `${rounds === members.length ? "Each time" : `${rounds} of those times`}, the member had been given ${showList(stuck)}, and did not commit it, so the same records come again.`,
    isLate ? ADVICE.overran : adviceFor(alike[0] as Member),
    `The loop cost ${counted(rebalances.length, "rebalance")}${refused > 0 ? ` and ${counted(refused, "refused commit")}` : ""}.`,
  ];
  return {
    kind: "rebalance-loop",
    severity: departure === "left" && !isLate ? "warning" : "problem",
    time: goneAt(first),
    count: members.length,
    title: `${titleOf(group)} is in a rebalance loop`,
    detail: sentences.filter(Boolean).join(" "),
    anchor: first.anchor,
    explains: [
      ...ERRORS.flatMap((error) => [symptomOf(group.id, error), symptomOf(group.id, `commit ${error}`)]),
      ...stuck.map((backlog) => symptomOf(backlog, "fetched again")),
    ],
  };
}

export function titleOf({ name }: Group): string {
  return name.replace(/^./, (letter) => letter.toUpperCase());
}

function causeOf(departure: Departure, members: Member[]): string | undefined {
  const { maxPollIntervalMs, sessionTimeoutMs } = members[0] as Member;
  const interval = `max.poll.interval.ms${maxPollIntervalMs ? `, which is ${showDuration(maxPollIntervalMs)}` : ""}`;
  if (departure === "overran") return `The application does not ask for records within ${interval}.`;
  if (departure === "left") {
    return members.every(hasOutstayed)
      ? `The likely cause is that the application does not ask for records within ${interval}.`
      : "The application closes its consumer or unsubscribes, and starts again. Look for a consumer that is made for each task, or a process that keeps restarting.";
  }
  const longestMs = members.reduce((most, { eviction }) => Math.max(most, eviction ? silenceOf(eviction) : 0), 0);
  const limit = sessionTimeoutMs === undefined ? "" : `, and the session timeout is ${showDuration(sessionTimeoutMs)}`;
  const silence = `no heartbeat for up to ${showDuration(longestMs)}${limit}.`;
  if (departure === "slow handler") return `The handler is slower than the session: after a fetch there is ${silence}`;
  return departure === "silent" ? `There was ${silence}` : undefined;
}

/** A client that fetches in the background shows an overrun only by this: it leaves that late, and does not restart. */
function hasOutstayed(member: Member): boolean {
  const { joinedAt, maxPollIntervalMs = Infinity, leaveReason, next, connection } = member;
  return !leaveReason && goneAt(member) - joinedAt >= maxPollIntervalMs && (!next || next.connection === connection);
}

/** Each key with the members that have it, the most frequent first. */
function commonest<Key>(members: Member[], keysOf: (member: Member) => Key[]): [Key, Member[]][] {
  const pairs = members.flatMap((member) => keysOf(member).map((key) => ({ key, member })));
  return Array.from(
    groupBy(pairs, ({ key }) => key),
    ([key, those]): [Key, Member[]] => [key, those.map(({ member }) => member)],
  ).sort((a, b) => b[1].length - a[1].length);
}
