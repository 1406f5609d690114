export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1c2430; --quiet: #5f6b7a; --line: #e2e6ec; --lit: #ffe08a;
  --problem: #c4302b; --warning: #a86400; --note: #2563b0;
  --c0: #cfe3fb; --c1: #cdeedd; --c2: #e3d9fa; --c3: #c9edf2;
  --mono: 12px/1.6 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11151b; --card: #1a2029; --ink: #e4e9f0; --quiet: #97a3b3; --line: #2b3441; --lit: #735c12;
    --problem: #ff827c; --warning: #f0b552; --note: #7db4f5;
    --c0: #25456e; --c1: #1f5540; --c2: #463572; --c3: #1b525b;
  }
}
* { box-sizing: border-box; }
body { max-width: 1280px; margin: 0 auto; padding: 20px 24px; background: var(--page); color: var(--ink);
  font: 14px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 16px; }
h1 { margin: 0; font-size: 20px; }
h2 { display: flex; justify-content: space-between; margin: 0 0 8px; font-size: 15px; }
h2 label, h3, header p, .quiet, .legend, th, small, time { color: var(--quiet); font-size: 13px; font-weight: 400; }
h2 input { vertical-align: middle; }
header p, .quiet { margin: 4px 0 0; }
section { margin-top: 14px; padding: 14px 18px; background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
a, summary { color: var(--note); cursor: pointer; }

ul { margin: 0; padding: 0; }
li { display: grid; grid-template-columns: 76px 1fr auto; gap: 12px; align-items: baseline; padding: 6px 0; border-top: 1px solid var(--line); }
li a, li time { font: var(--mono); white-space: nowrap; }
strong { font-weight: 600; }
.tag { border-radius: 10px; font-size: 12px; font-weight: 600; text-align: center;
  background: color-mix(in srgb, currentColor 13%, transparent); }
.problem .tag, .error, #rows td:last-child { color: var(--problem); }
.warning .tag { color: var(--warning); }
.note .tag { color: var(--note); }

.scroller { overflow-x: auto; }
.lane { display: flex; height: 32px; border-top: 1px solid var(--line); }
.lane.axis, .lane.heading { height: 24px; }
.lane.axis { border: 0; color: var(--quiet); font-size: 12px; }
.heading { font-weight: 600; }
.who { position: sticky; left: 0; z-index: 2; flex: 0 0 min(230px, 40%); align-content: center; padding-right: 8px; background: var(--card);
  overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.who small { margin-left: 8px; font: var(--mono); }
.track { position: relative; flex: 1; margin-right: 6px; }
.track > * { position: absolute; top: 4px; bottom: 4px; white-space: nowrap; }
.axis span { padding-left: 4px; border-left: 1px solid var(--quiet); }
.bar { min-width: 3px; border-radius: 4px; font-size: 12px; line-height: 23px; overflow: hidden; text-overflow: ellipsis; }
.bar span { padding-left: 6px; }
.member, .committed { background: var(--c1); } .held { background: var(--c0); } .open { background: var(--line); }
.c0 { background: var(--c0); } .c1 { background: var(--c1); } .c2 { background: var(--c2); } .c3 { background: var(--c3); }
.joining { z-index: 1; background: #f2c14e; color: transparent; }
.released, .aborted { background: color-mix(in srgb, var(--warning) 35%, var(--card)); }
.evicted, .overran, .expired, .failed { color: var(--problem); font-weight: 600; box-shadow: -1px 0 var(--card);
  background: repeating-linear-gradient(135deg,
  color-mix(in srgb, var(--problem) 20%, var(--card)) 0 6px, color-mix(in srgb, var(--problem) 9%, var(--card)) 6px 12px); }
.rebalance, .left { color: transparent; }
.rebalance { min-width: 4px; border-radius: 3px; background: #e0892b; }
.track .rebalance { top: 8px; bottom: 8px; }
.left { z-index: 1; border-radius: 0; background: var(--ink); }
.legend { margin: 8px 0 0; }
.legend i { display: inline-block; width: 18px; height: 11px; margin: 0 2px -1px 0; }
.legend span { margin-right: 12px; white-space: nowrap; }
.legend .left { width: 3px; }

table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 12px 3px 0; text-align: left; white-space: nowrap; }
td { border-top: 1px solid var(--line); }
#latencies :is(td, th):not(:first-child, :last-child) { text-align: right; padding-right: 20px; }
.scale { position: relative; width: 50%; }
.scale i { position: absolute; top: 8px; bottom: 8px; left: 0; border-radius: 3px; background: var(--c0); }
.scale .median { background: var(--note); }

.controls { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 12px; margin: 0 0 8px; }
.controls .quiet { margin: 0; }
#listed { margin-left: auto; }
#search, select { padding: 5px 8px; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: inherit; font: inherit; }
#search { width: 310px; max-width: 100%; }
.list { height: 270px; overflow: auto; border-bottom: 1px solid var(--line); }
.list th { position: sticky; top: 0; background: var(--card); }
#rows tr { cursor: pointer; outline: 0; }
#rows tr:hover { background: var(--page); }
#rows tr.selected { background: var(--c0); }
#rows td { max-width: 380px; overflow: hidden; text-overflow: ellipsis; }
#detail { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)); gap: 0 16px; }
.route { grid-column: 1 / -1; margin: 10px 0 0; }
h3, .error { margin: 4px 0; }
.fields, .bytes { position: relative; overflow: auto; padding: 6px 8px; background: var(--page); border-radius: 6px; font: var(--mono); }
.fields { height: 260px; }
.field { display: flex; flex-wrap: wrap; gap: 0 12px; outline: 0; }
.path { color: var(--quiet); }
.bytes { display: grid; grid-template-columns: repeat(16, 1fr); align-content: start; height: 150px; margin-top: 6px; text-align: center; }
.lit { background: var(--lit); }
`;
