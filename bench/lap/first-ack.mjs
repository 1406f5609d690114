import { finish, Stopwatch } from "./meter.mjs";

/** From a producer's creation to the acknowledgement of its first record. */
export default async function firstAck(job, client, values) {
  const stopwatch = new Stopwatch();
  const send = await client[job.style](job);
  await send([client.toValue(values[0])]);
  finish({ ...stopwatch.read(), records: 1 });
}
