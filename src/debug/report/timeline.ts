import { showDuration, showTime } from "../text/values.ts";
import { type Html, html } from "./html.ts";
import { BAR_KINDS, type Bar, type Lane, type Section } from "./lanes.ts";

const TICKS = 12;
const COLOURS = 4;

export function timelineOf(sections: Section[], from: number, to: number): Html {
  const lengthMs = Math.max(1, to - from);
  const percent = (ms: number) => `${((100 * ms) / lengthMs).toFixed(4)}%`;

  const bar = ({ kind, from: start, to: end = to, label, shade }: Bar) => {
    const ms = Math.max(0, Math.min(end, to) - start);
    const hint = `${label}, ${ms > 0 ? `from ${showTime(start)} for ${showDuration(ms)}` : `at ${showTime(start)}`}`;
    const colour = shade !== undefined && ` c${Math.abs(shade) % COLOURS}`;
    return html`<div class="bar ${kind}${colour}" style="left:${percent(start - from)};width:${percent(ms)}" title="${hint}"><span>${label}</span></div>`;
  };
  const lane = ({ name, id, bars }: Lane, isHeading: boolean) => html`
    <div class="lane${isHeading && " heading"}">
      <div class="who" title="${name} ${id}">${name}${id !== undefined && html`<small>${id.slice(-6)}</small>`}</div>
      <div class="track">${bars.map(bar)}</div>
    </div>`;

  const stepMs = niceStep(lengthMs / TICKS);
  const ticks = Array.from({ length: Math.ceil(lengthMs / stepMs - 0.4) }, (_, at) => at * stepMs);
  const drawn = new Set<string>(
    sections.flatMap(({ heading, lanes }) => [heading, ...lanes].flatMap(({ bars }) => bars.map(({ kind }) => kind))),
  );
  return html`
    <div class="scroller"><div id="timeline">
      <div class="lane axis"><div class="who">${showTime(from)}</div><div class="track">${ticks.map(
        (ms) =>
          html`<span style="left:${percent(ms)}">${ms === 0 ? "0" : `+${showDuration(ms).replace(".0 ", " ")}`}</span>`,
      )}</div></div>
      ${sections.map(({ heading, lanes }) => [lane(heading, true), lanes.map((each) => lane(each, false))])}
    </div></div>
    <p class="legend">${Object.entries(BAR_KINDS).map(
      ([kind, meaning]) => drawn.has(kind) && html`<span><i class="bar ${kind}"></i> ${meaning}</span> `,
    )}</p>`;
}

/** Rounds up to 1, 2 or 5 times a power of ten. Long steps are rounded in minutes. */
function niceStep(ms: number): number {
  const unit = ms > 20_000 ? 60_000 : 1;
  const power = 10 ** Math.floor(Math.log10(ms / unit));
  return unit * power * ([1, 2, 5].find((factor) => factor * power * unit >= ms) ?? 10);
}
