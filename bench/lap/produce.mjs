import { finish, Stopwatch } from "./meter.mjs";

/** Ten lanes of a thousand records keep 10,000 in flight. */
const LANES = 10;
const PER_SEND = 1000;

/** Keeps a producer busy until the time runs out. */
export default async function produce(job, client, _texts, lines) {
  const all = lines.map((line) => {
    const [text, key, , traceparent] = line.split("\t");
    const value = client.toValue(text);
    if (!job.hasHeaders) return value;
    // Strings, as a service has them. Only the first header differs from line to line.
    return { key, value, headers: { traceparent, "content-type": "application/json", source: "checkout" } };
  });
  const arrays = Array.from({ length: all.length / PER_SEND }, (_, at) =>
    all.slice(at * PER_SEND, (at + 1) * PER_SEND),
  );
  const send = await client[job.style](job);
  // Connecting is not part of the race.
  await send(arrays[0]);
  const stopwatch = new Stopwatch();
  let sends = 0;
  async function lane() {
    while (stopwatch.seconds < job.seconds) await send(arrays[++sends % arrays.length]);
  }
  await Promise.all(Array.from({ length: LANES }, lane));
  finish({ ...stopwatch.read(), records: sends * PER_SEND, written: (sends + 1) * PER_SEND });
}
