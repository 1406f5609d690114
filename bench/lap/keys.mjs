import { fail, finish, Stopwatch } from "./meter.mjs";

const decoder = new TextDecoder();

/** Counts the handlers that finish. Each waits, and checks that it follows the one before it with its key. */
export default function keys(job, client) {
  const { concurrency, handlerMs, warmUpSeconds } = job.keyed;
  const finished = new Map();
  let running = 0;
  let records = 0;

  function startClock() {
    const stopwatch = new Stopwatch();
    records = 0;
    setTimeout(() => finish({ ...stopwatch.read(), records }), job.seconds * 1000);
  }

  return client[job.style](job, async (key, header) => {
    if (finished.size === 0 && running === 0) setTimeout(startClock, warmUpSeconds * 1000);
    const number = Number(decoder.decode(header));
    if (number !== (finished.get(key) ?? 0)) fail(`Record ${number} of ${key} is out of order.`);
    if (++running > concurrency) fail(`It ran ${running} handlers at once.`);
    await new Promise((resolve) => setTimeout(resolve, handlerMs));
    finished.set(key, number + 1);
    running--;
    records++;
  });
}
