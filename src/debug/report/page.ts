import { createHash } from "node:crypto";
import { messageOf } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { VERSION } from "../../common/version.ts";
import { showDuration, showTime } from "../text/values.ts";
import type { Analysis } from "./analysis.ts";
import type { Finding } from "./finding.ts";
import { Html, html } from "./html.ts";
import type { Latency } from "./latencies.ts";
import { SCRIPT } from "./script.ts";
import { STYLE } from "./style.ts";
import { timelineOf } from "./timeline.ts";

/** Findings after this many are collapsed. */
const OPEN_FINDINGS = 12;
/** The lower end of the latency bars' logarithmic scale. */
const LEAST_MS = 0.1;

/** A self-contained HTML page. Its Content-Security-Policy allows only its own script. */
export function pageOf(name: string, analysis: Analysis): string {
  const { from, to, frames, clients, brokers, sections, latencies, listing } = analysis;
  const hash = createHash("sha256").update(SCRIPT).digest("base64");
  const facts = [
    `${new Date(from).toJSON()?.slice(0, 10) ?? ""} ${showTime(from)} UTC`,
    showDuration(to - from),
    counted(frames, "frame"),
    counted(clients, "client"),
    counted(brokers.size, "broker address", "broker addresses"),
  ];
  const listed =
    listing.frames === frames
      ? `All ${frames} frames are listed.`
      : `${listing.frames} of ${frames} frames are listed: the first, then errors and joins. The sections above cover them all.`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash}'">
<meta name="generator" content="kafka-wire ${VERSION}">
<title>${name}: kafka-wire report</title>
<style>${new Html(STYLE)}</style>
</head>
<body>
<header><h1>${name}</h1><p>${facts.join(" · ")}</p></header>
<section id="findings"><h2>Findings</h2>${findingsOf(analysis)}</section>
<section>
  <h2>Timeline ${sections.length > 0 && html`<label>zoom <input id="zoom" type="range" min="0" max="8" step="0.5" value="0"></label>`}</h2>
  ${sections.length > 0 ? timelineOf(sections, from, to) : html`<p class="quiet">No member of a group and no transaction is in this capture.</p>`}
</section>
<section><h2>Latency by API</h2>${latenciesOf(latencies)}</section>
<section id="frames">
  <h2>Frames</h2>
  <p class="controls">
    <input id="search" type="search" placeholder="Filter by client, topic, group or error" aria-label="Filter">
    <select id="api" aria-label="API"><option value="">Every API</option></select>
    <label><input id="errors" type="checkbox"> errors only</label>
    <span id="shown" class="quiet"></span><span id="listed" class="quiet">${listed}</span>
  </p>
  <div class="list"><table>
    <thead><tr><th>Time<th>Client<th>API<th>Latency<th>About<th>Errors</thead><tbody id="rows"></tbody>
  </table></div>
  <div id="detail"></div>
</section>
<script id="data" type="application/json">${new Html(listing.json)}</script>
<script>${new Html(SCRIPT)}</script>
</body>
</html>
`.markup;
}

function findingsOf({ findings, notices, failure, listing }: Analysis): Html {
  const item = ({ severity, time, title, detail, anchor = "" }: Finding) => html`
    <li class="${severity}"><span class="tag">${severity}</span>
      <div><strong>${title}.</strong> ${detail}</div>
      ${listing.anchors.has(anchor) ? html`<a href="#frames" data-anchor="${anchor}">${showTime(time)}</a>` : html`<time>${showTime(time)}</time>`}
    </li>`;
  const rest = findings.slice(OPEN_FINDINGS);
  const caveats = failure === undefined ? notices : [...notices, messageOf(failure)];
  return html`
    ${findings.length === 0 && html`<p>Nothing went wrong: no error, rebalance, throttling or request without an answer.</p>`}
    <ul>${findings.slice(0, OPEN_FINDINGS).map(item)}</ul>
    ${rest.length > 0 && html`<details><summary>${rest.length} more</summary><ul>${rest.map(item)}</ul></details>`}
    ${caveats.map((caveat) => html`<p class="quiet">${caveat}</p>`)}`;
}

function latenciesOf(latencies: Latency[]): Html {
  const decades = (ms: number) => Math.log10(Math.max(ms, LEAST_MS * 1.1) / LEAST_MS);
  const width = (ms: number) => `width:${((100 * decades(ms)) / decades(latencies[0]?.max ?? 1)).toFixed(1)}%`;
  const row = ({ api, count, median, p99, max }: Latency) => html`
    <tr><td>${api}<td>${count}<td>${showDuration(median)}<td>${showDuration(p99)}<td>${showDuration(max)}
    <td class="scale"><i style="${width(max)}"></i><i class="median" style="${width(median)}"></i>`;
  return html`
    <div class="scroller"><table id="latencies">
      <thead><tr><th>API<th>Answers<th>Median<th>99%<th>Longest<th>Median and longest, on a logarithmic scale</thead>
      <tbody>${latencies.map(row)}</tbody>
    </table></div>
    <p class="quiet">A Fetch waits for records on purpose, and a JoinGroup for the other members.</p>`;
}
