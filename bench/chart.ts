// The README's chart: a panel of bars for each workload that every language races in, and one for memory.
import { whole } from "./report.ts";
import { peakOf, type Results, type Row, rateOf } from "./results.ts";

const RATES = {
  "100B": "Consume 100 B",
  "1KiB": "Consume 1 KiB",
  headers: "Consume lz4, headers",
  far: "Consume, 50 ms away",
  snappy: "Consume snappy",
  lz4: "Consume lz4",
  zstd: "Consume zstd",
  gzip: "Consume gzip",
  "produce-snappy": "Produce snappy",
  "produce-lz4": "Produce lz4",
  "produce-zstd": "Produce zstd",
  "produce-gzip": "Produce gzip",
  produce: "Produce 100 B",
  "produce-headers": "Produce lz4, headers",
};
const LINES = ["kafka-wire", "librdkafka", "franz-go", "Java", "kafka-ts", "Platformatic", "kafkajs"];

const [MARGIN, TOP, LABEL, PANEL, BAR, LINE, COLUMNS] = [20, 84, 92, 188, 132, 19, 4];
const WIDTH = 2 * MARGIN + LABEL + COLUMNS * PANEL;
const BAND = (LINES.length + 2) * LINE + 6;

/** It has a background of its own, since a page's theme need not be the one that the browser reports. */
const STYLE = `
  svg { --page: #fff; --ink: #1f2328; --soft: #59636e; --ours: #d4570b; --native: #4a78a8; --javascript: #a8b1bb }
  @media (prefers-color-scheme: dark) {
    svg { --page: #0d1117; --ink: #f0f6fc; --soft: #9ea7b3; --ours: #f78536; --native: #5e91c7; --javascript: #59636e }
  }
  text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--soft) }
  .strong { font-weight: 600; fill: var(--ink) }
  .page { fill: var(--page) } .ours { fill: var(--ours) } .native { fill: var(--native) } .javascript { fill: var(--javascript) }
`;

const text = (x: number, y: number, words: string, isStrong = false) =>
  `<text x="${x}" y="${y}"${isStrong ? ' class="strong"' : ""}>${words.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</text>`;
const box = (x: number, y: number, width: number, height: number, kind: string) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" rx="2" class="${kind}"/>`;

export function drawChart(results: Results): string {
  const missing = Object.keys(RATES).filter((name) => !results[name]?.rows.some(isCharted));
  if (missing.length) throw new Error(`The chart needs saved results, on Node 24, for ${missing.join(", ")}.`);
  const panels = [
    ...Object.entries(RATES).map(([name, title]) => ({
      title,
      rows: results[name].rows,
      figure: (row) => rateOf(row) / 1000,
    })),
    { title: "Peak MB, consume 100 B", rows: results["100B"].rows, figure: (row) => peakOf(row) / 1e6 },
  ];
  const height = TOP + Math.ceil(panels.length / COLUMNS) * BAND + 10;
  const legend = [
    ["ours", "kafka-wire, on Node 24", 0],
    ["native", "C, Go and Java", 190],
    ["javascript", "Other JavaScript clients, on Node 24", 330],
  ] as const;
  const shapes = [
    box(0, 0, WIDTH, height, "page"),
    text(MARGIN, 28, "Thousand records a second (longer is better), and peak memory (shorter is better)", true),
    ...legend.flatMap(([kind, words, x]) => [box(MARGIN + x, 41, 12, 12, kind), text(MARGIN + x + 18, 52, words)]),
    ...panels.flatMap((panel, at) => drawPanel(panel, at % COLUMNS, TOP + Math.floor(at / COLUMNS) * BAND)),
    text(
      MARGIN,
      height - 16,
      `Medians of ${results["100B"].rows[0].laps.length}. ${results["100B"].setting.split(";", 2).join(";")}.`,
    ),
  ];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>kafka-wire beside six other Kafka clients</title>
<style>${STYLE}</style>
${shapes.join("\n")}
</svg>
`;
}

function isCharted({ name, runtime }: Row): boolean {
  return runtime === "node24" && (name === "poll" || name === "send");
}

/** Each panel has its own scale, from zero. */
function drawPanel({ title, rows, figure }, column: number, top: number): string[] {
  const left = MARGIN + LABEL + column * PANEL;
  const lines: Row[] = LINES.map((label, at) =>
    rows.find(at === 0 ? isCharted : ({ name }) => name === label.toLowerCase()),
  );
  const longest = Math.max(...lines.map((row) => (row && figure(row)) || 0));
  const bars = lines.flatMap((row, at) => {
    const y = top + (at + 1) * LINE + 2;
    const label = column === 0 ? [text(MARGIN, y, LINES[at], at === 0)] : [];
    if (!row || !figure(row)) return [...label, text(left, y, row ? "not measured" : "not built in")];
    const width = Math.max(1, Math.round((BAR * figure(row)) / longest));
    return [...label, box(left, y - 11, width, 13, row.kind), text(left + width + 5, y, whole(figure(row)), at === 0)];
  });
  return [text(left, top, title, true), ...bars];
}
