// A member of a share group. Some records fail at their first delivery, and some always, so that they are rejected.
import { setTimeout as delay } from "node:timers/promises";
import { client, kafka, note, noteClosed, onLeave, setup } from "./actor.mjs";
import { WORKER_PLANTS } from "./plants.mjs";
import { CONCURRENCY, isFlaky, isPoison } from "./service.mjs";

const { topic, style, plant } = setup;
const consumer = new kafka.KafkaShareConsumer(
  client({
    "group.id": setup.consumer["group.id"],
    "value.deserializer": "string",
    "max.poll.records": 50,
    "share.acknowledgement.mode": style === "poll" ? "explicit" : "implicit",
  }),
);

/** The delivery that this process has finished, for each record whose acknowledgement is on its way. */
const finished = new Map();
consumer.setAcknowledgementCommitCallback(({ partition, offsets }, error) => {
  const records = offsets.flatMap((offset) => finished.get(`${partition} ${offset}`) ?? []);
  for (const offset of offsets) finished.delete(`${partition} ${offset}`);
  if (records.length > 0) note(error ? "unsettled" : "settled", { records, error: error?.code });
});

/** Gives what is to become of the record. */
async function plainWork({ partition, offset, value, deliveryCount }) {
  const record = { partition, offset: Number(offset), value, deliveryCount };
  note("delivered", record);
  // Under `run`, now and then a record takes longer than its lock lasts.
  if (style === "run") await delay(offset % 500n === 499n ? setup.lockMs * 1.5 : Number(offset % 4n) * 10);
  if (style !== "iterate" && isFlaky(value) && deliveryCount === 1) {
    note("failed", record);
    return "release";
  }
  note("processed", record);
  finished.set(`${partition} ${offset}`, record);
  return isPoison(value) ? "reject" : "accept";
}
const work = WORKER_PLANTS[plant]?.(plainWork) ?? plainWork;

const leaving = new AbortController();
onLeave(() => leaving.abort());
const { signal } = leaving;
const styles = {
  async run() {
    const handler = async (record) => {
      const outcome = await work(record);
      if (outcome !== "accept") throw new Error(outcome);
    };
    await consumer.run(handler, { concurrency: 2 * CONCURRENCY, onError: ({ message }) => message, signal });
  },
  async iterate() {
    signal.addEventListener("abort", () => consumer.wakeup());
    for await (const record of consumer) await work(record);
  },
  async poll() {
    while (!signal.aborted)
      for (const record of await consumer.poll(200)) consumer.acknowledge(record, await work(record));
  },
};

consumer.subscribe([topic]);
await styles[style]().catch((error) => {
  if (error.code !== "WAKEUP") throw error;
});
await consumer.close(10_000);
await noteClosed();
