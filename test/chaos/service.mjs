// What the writer, the services and the checker agree on. A record's value is its number among all that are sent.
export const CONCURRENCY = 8;
export const RETRY = { attempts: 3, backoffMs: 30, maxBackoffMs: 1000 };

/** Its handler fails until the last attempt. */
export const isFlaky = (value) => value % 53 === 7;
/** Its handler always fails. */
export const isPoison = (value) => value % 101 === 11;

/** A fifth of the records share one key, so there is often a queue behind it. */
export const keyOf = (value) => `input-${value % 5 === 0 ? "hot" : value % 23}`;
/** It is not valid UTF-8. */
export const traceOf = (value) => Buffer.of(0xff, value % 256, 0);
