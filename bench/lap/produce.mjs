import { finish, Stopwatch } from "./meter.mjs";

/** Ten lanes of a thousand values keep 10,000 records in flight. */
const LANES = 10;

/** Keeps a producer busy until the time or the records run out. */
export default async function produce(job, client, texts) {
  const values = texts.map(client.toValue);
  const send = await client[job.style](job);
  // Connecting is not part of the race.
  await send(values);
  const stopwatch = new Stopwatch();
  let records = 0;
  async function lane() {
    while (stopwatch.seconds < job.seconds && records < job.limit) {
      await send(values);
      records += values.length;
    }
  }
  await Promise.all(Array.from({ length: LANES }, lane));
  finish({ ...stopwatch.read(), records, written: records + values.length });
}
