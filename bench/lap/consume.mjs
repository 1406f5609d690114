import { finish } from "./meter.mjs";
import { Tally } from "./tally.mjs";

/** Reads until the time or the records run out. */
export default function consume(job, client, values) {
  return client[job.style](job, new Tally(job, values, finish));
}
