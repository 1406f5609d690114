import { byTopic } from "../../common/topic-partition.ts";
import { showDuration, showTime } from "../text/values.ts";
import type { Group, Member, MemberPeriod } from "./group.ts";
import { type Html, html } from "./html.ts";

const TICKS = 12;
const COLOURS = 4;

/** A lane for each member, with a bar for each of its generations. */
export function timelineOf(groups: Group[], from: number, to: number): Html {
  const lengthMs = Math.max(1, to - from);
  const percent = (ms: number) => `${((100 * ms) / lengthMs).toFixed(4)}%`;
  const place = (start: number, end = to) => `left:${percent(start - from)};width:${percent(Math.max(0, end - start))}`;

  const bar = (period: MemberPeriod) => {
    const end = period.to ?? to;
    const label = labelOf(period, end);
    const hint = `${label}, from ${showTime(period.from)} for ${showDuration(end - period.from)}`;
    const colour = period.state === "member" && ` c${Math.abs(period.generation ?? 0) % COLOURS}`;
    return html`<div class="bar ${period.state}${colour}" style="${place(period.from, end)}" title="${hint}"><span>${label}</span></div>`;
  };
  const lane = ({ name, id, periods, leftAt }: Member) => html`
    <div class="lane">
      <div class="who" title="${id}">${name}<small>${id.slice(-6)}</small></div>
      <div class="track">${periods.map(bar)}${
        leftAt !== undefined &&
        html`<div class="left" style="${place(leftAt, leftAt)}" title="left at ${showTime(leftAt)}"></div>`
      }</div>
    </div>`;
  const section = ({ id, members, rebalances }: Group) => html`
    <div class="lane heading">
      <div class="who">group ${id}</div>
      <div class="track">${rebalances.map(
        ({ startedAt, endedAt, cause }) =>
          html`<div class="rebalance" style="${place(startedAt, endedAt)}" title="rebalance: ${cause ?? "cause unknown"}"></div>`,
      )}</div>
    </div>${members.map(lane)}`;

  const stepMs = niceStep(lengthMs / TICKS);
  const ticks = Array.from({ length: Math.ceil(lengthMs / stepMs - 0.4) }, (_, at) => at * stepMs);
  return html`
    <div class="scroller"><div id="timeline">
      <div class="lane axis"><div class="who">${showTime(from)}</div><div class="track">${ticks.map(
        (ms) =>
          html`<span style="left:${percent(ms)}">${ms === 0 ? "0" : `+${showDuration(ms).replace(".0 ", " ")}`}</span>`,
      )}</div></div>
      ${groups.map(section)}
    </div></div>
    <p class="legend">
      <i class="bar member c1"></i> a generation and its partitions <i class="bar joining"></i> joining
      <i class="bar evicted"></i> silent, and evicted <i class="rebalance"></i> a rebalance <i class="left"></i> left
    </p>`;
}

function labelOf({ state, generation, partitions, from }: MemberPeriod, end: number): string {
  if (state === "joining") return "joining";
  if (state === "evicted") return `no heartbeat for ${showDuration(end - from)}`;
  const topics = byTopic(partitions ?? []).map(([topic, all]) => {
    const numbers = all.map(({ partition }) => partition).sort((a, b) => a - b);
    return `${topic} ${numbers.join(",")}`;
  });
  return `gen ${generation} · ${partitions ? topics.join("; ") || "no partitions" : "partitions not captured"}`;
}

/** Rounds up to 1, 2 or 5 times a power of ten. Long steps are rounded in minutes. */
function niceStep(ms: number): number {
  const unit = ms > 20_000 ? 60_000 : 1;
  const power = 10 ** Math.floor(Math.log10(ms / unit));
  return unit * power * ([1, 2, 5].find((factor) => factor * power * unit >= ms) ?? 10);
}
