import { fail, finish, Stopwatch } from "./meter.mjs";
import { pace } from "./pace.mjs";

/** For the compiler to settle. */
const WARM_UP_SECONDS = 2;
const DIGITS = 8;

/** One client both sends and reads, so that one clock times each record. A value begins with its number. */
export default async function latency(job, client, values) {
  const first = WARM_UP_SECONDS * job.perSecond;
  const sentAt = new Float64Array(first + Math.ceil(job.seconds * job.perSecond));
  const delays = new Float64Array(sentAt.length - first).fill(-1);
  const textOf = (number) => String(number).padStart(DIGITS, "0") + values[number % values.length].slice(DIGITS);
  const send = await client.produce(job);
  let [records, stopwatch] = [0, undefined];

  function sendDue(from, to) {
    const due = Array.from({ length: to - from }, (_, at) => client.toValue(textOf(from + at)));
    sentAt.fill(performance.now(), from, to);
    return send(due);
  }

  function add(_partition, offset, value) {
    const now = performance.now();
    // The load begins once a first record has shown that both sides are connected.
    if (Number(offset) === 0) return pace(job.perSecond, 1, sendDue);
    const number = Number(value.slice(0, DIGITS));
    if (value !== textOf(number)) fail(`It read a value that was not written: ${value}`);
    if (number < first || number >= sentAt.length) return;
    if (delays[number - first] >= 0) fail(`It gave record ${number} twice.`);
    stopwatch ??= new Stopwatch();
    delays[number - first] = now - sentAt[number];
    if (++records < delays.length) return;
    const times = stopwatch.read();
    delays.sort();
    const percentile = (share) => delays[Math.ceil(share * records) - 1];
    finish({ ...times, records, p50Ms: percentile(0.5), p99Ms: percentile(0.99) });
  }

  await send([client.toValue(values[0])]);
  await client[job.style]({ ...job, asStrings: true }, { add });
}
