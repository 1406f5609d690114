import { fail, finish, Stopwatch } from "./meter.mjs";

/** From a consumer's creation to its first record. */
export default function firstRecord(job, client, values) {
  const stopwatch = new Stopwatch();
  function add(_partition, _offset, value) {
    if (!values.includes(Buffer.from(value).toString())) fail(`It read a value that was not written: ${value}`);
    finish({ ...stopwatch.read(), records: 1 });
  }
  return client[job.style](job, { add });
}
