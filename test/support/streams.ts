import { Readable } from "node:stream";

/** A stream over the consumer that it cannot recognise as one, since no frame of the stream is on the stack. */
export function hiddenStreamOf(consumer) {
  const records = consumer[Symbol.asyncIterator]();
  const next = () => new Promise((resolve) => queueMicrotask(() => resolve(records.next())));
  return Readable.from({ [Symbol.asyncIterator]: () => ({ next, throw: (error) => records.throw(error) }) });
}
