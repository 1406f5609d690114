// The history is one file of JSON lines that every process appends to, so the order of its lines is the order of
// events, and a line that was written survives SIGKILL. Plain JavaScript, because members run without a loader.
import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";

/** Milliseconds on a clock that all processes share. */
export const now = () => Number(process.hrtime.bigint() / 1_000_000n);

export class History {
  #file;
  #events = [];
  #readTo = 0;

  constructor(path) {
    this.#file = openSync(path, "a+");
  }

  add(type, fields) {
    writeSync(this.#file, `${JSON.stringify({ at: now(), type, ...fields })}\n`);
  }

  /** All events so far, from every process. */
  read() {
    const bytes = Buffer.alloc(fstatSync(this.#file).size - this.#readTo);
    const length = readSync(this.#file, bytes, 0, bytes.length, this.#readTo);
    const whole = bytes.subarray(0, length).lastIndexOf("\n") + 1;
    this.#readTo += whole;
    for (const line of bytes.toString("utf8", 0, whole).split("\n")) if (line) this.#events.push(JSON.parse(line));
    return this.#events;
  }

  close() {
    closeSync(this.#file);
  }
}
