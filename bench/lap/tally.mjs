import { fail, Stopwatch } from "./meter.mjs";

/** Looking at the clock, or at every byte, for each record would cost as much as the fastest client does. */
const SAMPLE_EVERY = 997;

/** The work that every client does for a record, and the proof that it read what was written. */
export class Tally {
  #job;
  #onEnd;
  #values;
  #lastOffsets = [];
  #records = 0;
  #bytes = 0;
  #stopwatch;

  /** `onEnd` gets the times and the counts once `job.seconds` or `job.limit` is reached, and ends the process. */
  constructor(job, values, onEnd) {
    this.#job = job;
    this.#onEnd = onEnd;
    this.#values = new Set(values);
  }

  /** For a record with a key and headers: the lengths of those, with the headers' names. */
  addBytes(count) {
    this.#bytes += count;
  }

  add(partition, offset, value) {
    if (this.#records++ === 0) this.#stopwatch = new Stopwatch();
    // A parsed value has no length. It counts if it has the first and the last field.
    if (this.#job.isJson) this.#bytes += value.id >= 0 && value.note ? this.#job.valueBytes : 0;
    else this.#bytes += value.length;
    this.#lastOffsets[partition] = offset;
    if (this.#records % SAMPLE_EVERY === 0 || this.#records === this.#job.limit) this.#sample(value);
  }

  #sample(value) {
    if (this.#job.asStrings && typeof value !== "string") fail("It gave a value that is not a string.");
    const text = this.#job.isJson ? JSON.stringify(value) : Buffer.from(value).toString();
    if (!this.#values.has(text)) fail(`It read a value that was not written: ${text}`);
    if (this.#stopwatch.seconds < this.#job.seconds && this.#records < this.#job.limit) return;
    const offsets = this.#lastOffsets.reduce((sum, offset) => sum + Number(offset) + 1, 0);
    this.#onEnd({ ...this.#stopwatch.read(), records: this.#records, bytes: this.#bytes, offsets });
  }
}
