import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { resolveOptions } from "../../src/cli/consume/options.ts";
import { forTerminal } from "../../src/cli/format/terminal.ts";
import { withProgress } from "../../src/cli/progress.ts";
import { printDiagnostic } from "../../src/cli/stderr.ts";
import { formatDuration, parseSpan, parseTime } from "../../src/cli/time.ts";
import { SEEDED } from "../support/properties.ts";

test.each([
  [true, ["1,000 records, 1,000 a second, 25%, 3s left\x1b[K\r", "\x1b[K\r", "kafka-wire: hello\n"]],
  [false, ["kafka-wire: hello\n"]],
])("progress, if standard error is a terminal: %s", async (isTTY, expected) => {
  const written: unknown[] = [];
  const stderr = { isTTY, write: (text: string) => written.push(text) };
  const spy = vi.spyOn(process, "stderr", "get").mockReturnValue(stderr as never);
  vi.stubEnv("TERM", "xterm").useFakeTimers();
  onTestFinished(() => {
    spy.mockRestore();
    vi.unstubAllEnvs().useRealTimers();
  });
  const work = async () => {
    vi.advanceTimersByTime(1500);
    printDiagnostic("hello");
  };
  await withProgress(work, () => ({ records: 1000, fraction: 0.25 }));
  vi.advanceTimersByTime(5000);
  expect(written).toEqual(expected);
});

function shown(bytes: Uint8Array): string {
  let text = "";
  forTerminal((_, sink) => sink.bytes(bytes))(undefined, {
    text: (piece) => (text += piece),
    bytes: expect.unreachable as never,
  });
  return text;
}

test("a terminal gets a record's text, tabs and line ends, and no other control", () => {
  expect(shown(Buffer.from("é\t\x1b]0;x\x07\r\n\r\u202e"))).toBe("é\t\\x1b]0;x\\x07\r\n\\x0d\\u202e");
  const property = fc.property(fc.uint8Array(), (bytes) => !/\p{Cc}/u.test(shown(bytes).replace(/\t|\r?\n/g, "")));
  fc.assert(property, SEEDED);
});

test.each(["90m", "-1h30m", "1h 30m ago", "1.5h", "PT90M", "5400000ms"])("%s is 90 minutes ago", (text) => {
  vi.useFakeTimers({ now: 1e12 });
  onTestFinished(() => void vi.useRealTimers());
  expect(parseTime("--from-time", text)).toBe(1e12 - 5_400_000);
});

test.each(["1M", "15", "+15m", "1y", "m"])("%s is no time", (text) => {
  expect(() => parseTime("--from-time", text)).toThrow(`--from-time ${text}: `);
});

test("a duration is printed in its two largest units", () => {
  expect([0, 1, 61_000, 90_061_000].map(formatDuration)).toEqual(["0s", "1s", "1m 1s", "1d 1h"]);
  const property = fc.property(fc.nat(3599), (seconds) => parseSpan(formatDuration(seconds * 1000)) === seconds * 1000);
  fc.assert(property, SEEDED);
});

test.each([{ tail: "1" }, { key: ["k"] }])("%j never commits", (flag) => {
  const flags = { "bootstrap-server": "a:1", topic: "t", ...flag };
  expect(() => resolveOptions({ ...flags, group: "g" }, () => {})).toThrow("cannot be given with --group");
  expect(resolveOptions({ ...flags, "command-property": ["group.id=g"] }, () => {}).commits).toBe(false);
});
