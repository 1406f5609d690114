import { Writable } from "node:stream";
import { afterEach, expect, test, vi } from "vitest";
import { RecordOutput } from "../../src/cli/consume/record-output.ts";
import { Output } from "../../src/cli/output.ts";

afterEach(() => void vi.useRealTimers());

const never = new AbortController().signal;

test("pieces of any size leave in one write", async () => {
  const writes: string[] = [];
  const stream = new Writable({
    write(chunk, _, done) {
      writes.push(String(chunk));
      done();
    },
  });
  const output = new Output(stream);
  output.text("é");
  output.bytes(Buffer.alloc(300_000, "a"));
  output.text("語".repeat(200_000));
  expect(await output.flush(never)).toBe("written");
  expect(writes).toEqual([`é${"a".repeat(300_000)}${"語".repeat(200_000)}`]);
});

test("a stalled reader is waited for until a second after the signal", async () => {
  vi.useFakeTimers();
  const stop = new AbortController();
  const output = new Output(new Writable({ write() {} }));
  const settled = vi.fn();
  output.text("a");
  void output.flush(stop.signal).then(settled);
  await vi.advanceTimersByTimeAsync(3_600_000);
  stop.abort();
  await vi.advanceTimersByTimeAsync(999);
  expect(settled).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(settled).toHaveBeenCalledWith("abandoned");
});

test.each([
  ["EPIPE", "closed"],
  ["ENOSPC", expect.objectContaining({ code: "ENOSPC" })],
])("a write that fails with %s", async (code, expected) => {
  const output = new Output(new Writable({ write: (_, __, done) => done(Object.assign(new Error(code), { code })) }));
  output.text("a");
  expect(await output.flush(never)).toEqual(expected);
});

test.each([
  ["stays", "a\nb\n", true],
  ["leaves", "a\nb", false],
])("the last byte of the records shows that the reader %s", async (reader, expected, isConfirmed) => {
  let [received, isClosed] = ["", false];
  const stream = new Writable({
    write(chunk, _, done) {
      if (isClosed) return done(Object.assign(new Error("EPIPE"), { code: "EPIPE" }));
      received += chunk;
      done();
    },
  });
  const output = new RecordOutput(new Output(stream), true, never);
  for (const line of ["a\n", "b\n"]) {
    output.sink.text(line);
    await output.flush();
  }
  isClosed = reader === "leaves";
  expect([await output.confirm(), received, output.failure]).toEqual([isConfirmed, expected, undefined]);
});
