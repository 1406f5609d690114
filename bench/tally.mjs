import { sampleValues } from "./values.mjs";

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
  #startedAt = 0;

  /** `onEnd` ends the process. It gets `{ seconds, records }` when the time or the topic runs out, or else `{ error }`. */
  constructor(job, onEnd) {
    this.#job = job;
    this.#onEnd = onEnd;
    this.#values = new Set(sampleValues(job.valueBytes));
  }

  add(partition, offset, value) {
    if (this.#records++ === 0) this.#startedAt = performance.now();
    this.#bytes += value.length;
    this.#lastOffsets[partition] = offset;
    if (this.#records % SAMPLE_EVERY === 0 || this.#records === this.#job.records) this.#sample(value);
  }

  #sample(value) {
    const text = Buffer.from(value).toString();
    if (!this.#values.has(text)) this.#onEnd({ error: `it read a value that was not written: ${text}` });
    const seconds = (performance.now() - this.#startedAt) / 1000;
    if (seconds < this.#job.seconds && this.#records < this.#job.records) return;
    this.#onEnd({ error: this.#miscount(), seconds, records: this.#records });
  }

  #miscount() {
    const passed = this.#lastOffsets.reduce((sum, offset) => sum + Number(offset) + 1, 0);
    if (passed !== this.#records) return `it gave ${this.#records} records for ${passed} offsets`;
    const bytes = this.#records * this.#job.valueBytes;
    if (bytes !== this.#bytes) return `its values held ${this.#bytes} bytes, not ${bytes}`;
  }
}
