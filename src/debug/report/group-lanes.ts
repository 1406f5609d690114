import { byTopic } from "../../common/topic-partition.ts";
import { showDuration } from "../text/values.ts";
import type { Group } from "./group.ts";
import type { Bar, Lane, Section } from "./lanes.ts";
import type { Member, MemberPeriod } from "./member.ts";

/** A lane for each client, with a bar for each of its generations. `more` gives lanes to put under a client's. */
export function sectionOf(group: Group, more: (members: Member[]) => Lane[]): Section {
  const rebalances = group.rebalances.map(
    ({ startedAt, endedAt, cause }): Bar => ({
      kind: "rebalance",
      from: startedAt,
      to: endedAt,
      label: `rebalance: ${cause?.() ?? "cause unknown"}`,
    }),
  );
  const lanes = [...new Set(group.members.map(({ client }) => client))].flatMap(({ name, members }) => [
    { name, id: members.at(-1)?.id, bars: members.flatMap((member) => barsOf(member, group)) },
    ...more(members),
  ]);
  return { heading: { name: group.name, bars: rebalances }, lanes };
}

function barsOf({ periods, leftAt, hasOverrun, lastFetchAt }: Member, { isShareGroup }: Group): Bar[] {
  const bars = periods.map(
    (period): Bar => ({
      kind: period.state,
      from: period.from,
      to: period.to,
      label: labelOf(period, isShareGroup ? "epoch" : "gen"),
      shade: period.state === "member" ? (period.generation ?? 0) : undefined,
    }),
  );
  if (leftAt === undefined) return bars;
  if (hasOverrun && lastFetchAt !== undefined)
    bars.push({
      kind: "overran",
      from: lastFetchAt,
      to: leftAt,
      label: `no fetch for ${showDuration(leftAt - lastFetchAt)}`,
    });
  return [...bars, { kind: "left", from: leftAt, to: leftAt, label: "left" }];
}

function labelOf({ state, generation, partitions, from, to = from }: MemberPeriod, counter: string): string {
  if (state === "joining") return "joining";
  if (state === "evicted") return `no heartbeat for ${showDuration(to - from)}`;
  const topics = byTopic(partitions ?? []).map(([topic, all]) => {
    const numbers = all.map(({ partition }) => partition).sort((a, b) => a - b);
    return `${topic} ${numbers.join(",")}`;
  });
  return `${counter} ${generation} · ${partitions ? topics.join("; ") || "no partitions" : "partitions not captured"}`;
}
