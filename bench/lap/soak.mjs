import { finish } from "./meter.mjs";
import { pace } from "./pace.mjs";
import { Tally } from "./tally.mjs";

const SAMPLES = 120;
const TICK_MS = 20;

/** Sends at a steady rate and reads it all back, noting its memory as it goes. */
export default async function soak(job, client, texts) {
  const values = texts.map(client.toValue);
  const send = await client.produce(job);
  const memory = [];
  setInterval(() => memory.push(process.memoryUsage()), (job.seconds * 1000) / SAMPLES);
  pace(job.perSecond, TICK_MS, (from, to) =>
    send(Array.from({ length: to - from }, (_, at) => values[(from + at) % values.length])),
  );
  await client[job.style](job, new Tally(job, texts, (lap) => finish({ ...lap, memory })));
}
