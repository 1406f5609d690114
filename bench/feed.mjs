import { sampleValues } from "./values.mjs";

/** Ten lanes of a thousand values keep 10,000 records in flight. */
const LANES = 10;

/** Keeps a producer busy until the time or the records run out. `send` gets Buffers, and resolves once all are stored. */
export async function feed(job, send) {
  const values = sampleValues(job.valueBytes).map((value) => Buffer.from(value));
  // Connecting is not part of the race.
  await send(values);
  const startedAt = performance.now();
  let records = 0;
  async function lane() {
    while (performance.now() - startedAt < job.seconds * 1000 && records < job.records) {
      await send(values);
      records += values.length;
    }
  }
  await Promise.all(Array.from({ length: LANES }, lane));
  return { records, seconds: (performance.now() - startedAt) / 1000, written: records + values.length };
}
