import { finish, Stopwatch } from "./meter.mjs";

/** Runs `job.loops` loops on one producer. Each awaits the send of one record before it sends the next. */
export default async function awaited(job, client, texts) {
  const values = texts.map(client.toValue);
  const send = await client[job.style](job);
  // Connecting is not part of the race.
  await send(values[0]);
  const stopwatch = new Stopwatch();
  let records = 0;
  async function loop() {
    while (stopwatch.seconds < job.seconds) await send(values[records++ % values.length]);
  }
  await Promise.all(Array.from({ length: job.loops }, loop));
  finish({ ...stopwatch.read(), records, written: records + 1 });
}
