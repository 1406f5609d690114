// A bug for each of the checker's rules, to show that it can fail.
import { setTimeout as delay } from "node:timers/promises";

const AT = 20n;

/** Each wraps a member's handler. */
export const MEMBER_PLANTS = {
  loss: (work) => (record) => (record.offset === AT ? undefined : work(record)),

  order(work) {
    const held = new Map();
    return async (record) => {
      if (record.offset === AT) return void held.set(record.partition, record);
      await work(record);
      if (record.offset === AT + 1n) await work(held.get(record.partition));
    };
  },

  duplicates: (work) => async (record) => {
    await work(record);
    if (record.offset === AT) await work(record);
  },

  commits: (work, consumer) => async (record) => {
    if (record.offset === AT) await consumer.commitRecords([record]);
    await work(record);
  },

  progress: (work, consumer) => (record) => {
    if (record.offset >= AT) consumer.pause([{ topic: record.topic, partition: record.partition }]);
    return work(record);
  },

  exit(work) {
    setInterval(() => {}, 1000);
    return work;
  },
};

/** Each changes the handler or the options of a service whose order is "key". */
export const SERVICE_PLANTS = {
  overlap({ options }) {
    options.order = "none";
  },

  concurrency({ options }) {
    options.concurrency *= 4;
  },

  // The record counts as finished while its work goes on, and the slow one before it holds the committed offset back.
  metadata(run) {
    const { handler } = run;
    run.handler = async (record, context) => {
      if (record.offset === AT) await delay(2500);
      if (record.offset !== AT + 1n) return handler(record, context);
      void delay(2500).then(() => handler(record, context).catch(() => {}));
    };
  },

  retries({ options }) {
    options.retry = { ...options.retry, attempts: options.retry.attempts + 1 };
  },

  // A failure that is not the record's own.
  "dead-letters"(run) {
    const { handler } = run;
    run.handler = (record, context) =>
      record.offset === AT / 2n ? Promise.reject(new Error("Planted.")) : handler(record, context);
  },
};

/** Each wraps a worker's handler, which gives what is to become of its record. */
export const WORKER_PLANTS = {
  loss: (work) => (record) => (record.offset === AT ? "accept" : work(record)),

  // A released record is taken for an accepted one.
  redelivery: (work) => async (record) => {
    const outcome = await work(record);
    return record.offset % AT === 0n && record.deliveryCount === 1 ? "release" : outcome;
  },
};

/** Each wraps the writer's `send`. */
export const WRITER_PLANTS = {
  // As a retry without idempotence would.
  writes: (send) => async (record) => {
    const written = await send(record);
    return written.offset === AT ? send(record) : written;
  },

  settling: (send) => async (record) => {
    const written = await send(record);
    return written.offset === AT ? new Promise(() => {}) : written;
  },
};

/** Each changes a pipeline's producer. */
export const PIPELINE_PLANTS = {
  "exactly-once"(producer) {
    const leaseTransactions = Symbol.for("kafka-wire.leaseTransactions");
    const lease = producer[leaseTransactions]();
    lease.abort = lease.commit;
    producer[leaseTransactions] = () => lease;
  },
};

/** The bugs that can be planted with each kind of group. */
export const PLANTS = Object.fromEntries(
  Object.entries({ plain: MEMBER_PLANTS, services: SERVICE_PLANTS, workers: WORKER_PLANTS }).map(([group, plants]) => [
    group,
    Object.keys({ ...plants, ...WRITER_PLANTS, ...PIPELINE_PLANTS }),
  ]),
);
