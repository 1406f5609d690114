import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { type Lap, loadResults, type Row, saveRace } from "../../bench/results.ts";
import { judge } from "../../bench/targets.ts";

const lap = (records: number, more: Partial<Lap> = {}): Lap => ({ records, seconds: 1, cpuSeconds: 1, ...more });
const ours = (name: string, laps: Lap[], runtime = "node24") => ({ name, kind: "ours", runtime, laps }) as Row;
const peer = (kind: Row["kind"], ...laps: Lap[]) => ({ name: kind, kind, laps }) as Row;
const raceOf = (...rows: Row[]) => ({ title: "", setting: "", rows });

function verdicts(name: string, title: RegExp, ...rows: Row[]) {
  const [target, ...others] = judge({ [name]: raceOf(...rows) }).filter((each) => title.test(each.title));
  expect(others).toEqual([]);
  return Object.fromEntries(target.verdicts);
}

test("holds each runtime's median against the fastest peer of the kind that the target names", () => {
  const rows = [
    ours("poll", [lap(10), lap(500), lap(9000)]),
    ours("poll", [lap(300)], "bun"),
    ours("run", [lap(200)]),
    peer("javascript", lap(50)),
    peer("javascript", lap(100)),
    peer("native", lap(400)),
  ];
  expect(verdicts("100B", /poll.*rate/, ...rows)).toEqual({
    node24: { ratio: 1.25, isMet: true },
    bun: { ratio: 0.75, isMet: false },
  });
  expect(verdicts("100B", /run.*rate/, ...rows)).toEqual({ node24: { ratio: 0.5, isMet: false } });
  expect(verdicts("tls", /poll.*rate/, ...rows).node24).toEqual({ ratio: 5, isMet: true });
});

test("holds the size of what is written against that of the fastest peer", () => {
  const wrote = (records: number, storedBytes: number) => lap(records, { written: 10, storedBytes });
  const rows = [ours("send", [wrote(5, 1100)]), peer("native", wrote(9, 1000)), peer("native", wrote(1, 2000))];
  expect(verdicts("produce-lz4", /bytes/, ...rows)).toEqual({ node24: { ratio: 1.1, isMet: false } });
});

test("a cold start with as many round trips as a peer's misses its target", () => {
  const rows = (roundTrips: number) => [
    ours("send", [lap(1, { roundTrips })]),
    peer("native", lap(1, { roundTrips: 12 })),
  ];
  expect([11, 12].map((count) => verdicts("first-ack", /round/, ...rows(count)).node24.isMet)).toEqual([true, false]);
});

test("holds the highest peak against the leanest JavaScript peer", () => {
  const peak = (peakBytes: number) => lap(1, { peakBytes });
  const peers = [peer("javascript", peak(200)), peer("javascript", peak(400)), peer("native", peak(30))];
  expect(verdicts("gzip", /memory/, ours("poll", [peak(80), peak(80), peak(120)]), ...peers)).toEqual({
    node24: { ratio: 0.6, isMet: false },
  });
});

test.each([
  ["we failed", [ours("poll", []), peer("javascript", lap(1, { peakBytes: 9 }))]],
  [
    "a peer failed",
    [ours("poll", [lap(9, { peakBytes: 1 })]), peer("javascript", lap(1, { peakBytes: 9 })), peer("javascript")],
  ],
  ["no peer ran", [ours("poll", [lap(9, { peakBytes: 1 })])]],
])("meets no target if %s", (_, rows) => {
  for (const title of [/rate/, /memory/]) expect(verdicts("gzip", title, ...rows).node24.isMet).toBe(false);
});

test("compares partitions within one runtime", () => {
  const rows = [
    ours("100", [lap(100)]),
    ours("1000", [lap(80)]),
    ours("100", [lap(1000)], "deno"),
    ours("1000", [lap(500)], "deno"),
  ];
  expect(verdicts("partitions", /CPU/, ...rows)).toEqual({
    node24: { ratio: 1.25, isMet: true },
    deno: { ratio: 2, isMet: false },
  });
});

test.each([
  [
    "a heap that finds its size and then makes a sawtooth",
    true,
    (at: number) => Math.min(50 + 3 * at, 100) + (at % 6) * 5,
  ],
  ["one spike", true, (at: number) => (at === 110 ? 300 : 100)],
  ["a slow leak", false, (at: number) => 100 + at / 8],
  ["a leak that begins late", false, (at: number) => Math.max(100, at + 20)],
])("judges the flatness of %s", (_, isMet, megabytesAt) => {
  const memory = Array.from({ length: 119 }, (_, at) => ({ rss: 1e6 * megabytesAt(at) }));
  expect(verdicts("soak", /soak/, ours("run", [lap(1, { memory })])).node24.isMet).toBe(isMet);
});

test("a saved race replaces its namesake whole, and leaves the others", () => {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-results-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const file = join(directory, "results.json");
  const [old, other, fresh] = [
    raceOf(peer("native", lap(1))),
    raceOf(peer("native", lap(2))),
    raceOf(ours("poll", [lap(3)])),
  ];
  saveRace(file, "gzip", old);
  saveRace(file, "lz4", other);
  saveRace(file, "gzip", fresh);
  expect(loadResults(file)).toEqual({ gzip: fresh, lz4: other });
});
