import { groupBy } from "../../common/topic-partition.ts";
import { showDuration } from "../text/values.ts";
import { departureOf, describeDeparture, goneAt } from "./departures.ts";
import { type Finding, folded, times } from "./finding.ts";
import type { Group, Rebalance } from "./group.ts";
import { describeLoop, loopsOf, titleOf } from "./loops.ts";

/** A finding for each loop. Other departures and rebalances get one for each cause. */
export function findingsOf(group: Group): Finding[] {
  const loops = loopsOf(group);
  const inLoops = new Set<object>(loops.flatMap(({ members, rebalances }) => [...members, ...rebalances]));
  const forcedOut = group.members
    .filter((member) => !inLoops.has(member) && departureOf(member) !== "left")
    .sort((a, b) => goneAt(a) - goneAt(b));
  const rebalances = group.rebalances.filter((rebalance) => !inLoops.has(rebalance));
  return [
    ...loops.map((loop) => describeLoop(loop, group)),
    ...Array.from(groupBy(forcedOut, departureOf).values(), (members) =>
      folded(
        members.map((member) => describeDeparture(member, group)),
        members.map(({ name }) => name),
      ),
    ),
    ...Array.from(
      groupBy(rebalances, ({ endedAt, cause }) => `${endedAt === undefined} ${cause?.()}`).values(),
      (alike) => describeRebalances(alike, group),
    ),
  ];
}

function describeRebalances(alike: Rebalance[], group: Group): Finding {
  const lengthOf = ({ startedAt, endedAt = startedAt }: Rebalance) => endedAt - startedAt;
  const longest = alike.reduce((a, b) => (lengthOf(b) > lengthOf(a) ? b : a));
  const { endedAt, cause, generation, remark, anchor } = longest;
  const why = cause?.() ?? "of something outside this capture: another member came or went, or a topic changed";
  const length = showDuration(lengthOf(longest));
  let what = `rebalanced${generation === undefined ? "" : ` into ${group.isShareGroup ? "epoch" : "generation"} ${generation}`} in ${length}`;
  if (alike.length > 1) what = `rebalanced ${times(alike.length)}, in up to ${length}`;
  if (endedAt === undefined) what = "began a rebalance that the capture does not see end";
  return {
    kind: "rebalance",
    severity: endedAt === undefined ? "warning" : "note",
    time: (alike[0] as Rebalance).startedAt,
    count: alike.length,
    title: `${titleOf(group)} ${what}`,
    detail: `${alike.length > 1 ? "Each" : "It"} began because ${why}.${remark ? ` ${remark()}` : ""}`,
    anchor,
  };
}
