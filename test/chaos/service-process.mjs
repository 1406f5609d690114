// A member as a service would write it: handlers side by side, retries and dead letters.
import { setTimeout as delay } from "node:timers/promises";
import { client, kafka, listener, note, noteClosed, noteCommits, onLeave, onLog, setup } from "./actor.mjs";
import { SERVICE_PLANTS } from "./plants.mjs";
import { CONCURRENCY, isFlaky, isPoison, RETRY } from "./service.mjs";

const { topic, deadLetterTopic, style, order, plant } = setup;
const consumer = new kafka.KafkaConsumer(client({ ...setup.consumer, "key.deserializer": "string" }));
noteCommits();

const failures = new Map();
/** For each partition, a signal that was given with its records. It is aborted if the partition is lost. */
const signals = new Map();

async function work({ partition, offset, key, value }, { signal }) {
  const record = { partition, offset: Number(offset), key, value };
  signals.set(partition, signal);
  note("called", record);
  // Now and then a record takes long enough for others to pass it, and for a commit, a rebalance or a kill to come.
  if (offset % 100n === 99n) await delay(order === "partition" ? 50 : 1200);
  else if (order !== "partition") await delay(Number(offset % 4n) * 20);
  const failed = failures.get(value) ?? 0;
  if (!isPoison(value) && !(isFlaky(value) && failed < RETRY.attempts - 1)) return note("processed", record);
  failures.set(value, failed + 1);
  note("failed", record);
  throw new Error(`"${value}" failed.`);
}

async function workThrough(records, context) {
  for (const record of records) {
    await work(record, context);
    context.finish(record);
    if (context.stopping.aborted) return;
  }
}

/** The records whose dead letters are on their way, with the signal that each was given. */
const condemned = new Map();

function condemn({ partition, offset, key, value }) {
  const record = {
    partition,
    offset: Number(offset),
    key: String(Buffer.from(key)),
    value: String(Buffer.from(value)),
  };
  condemned.set(`${partition} ${offset}`, { record, signal: signals.get(partition) });
  note("condemned", record);
  return deadLetterTopic;
}

// Only an acknowledgement tells the consumer where a dead letter is, and the checker looks for it there.
onLog((message) => {
  const found = / on offset (\d+) of \S+-(\d+) .* dead letter is at offset (\d+) of \S+-(\d+)\./.exec(message);
  if (!found) return;
  const [offset, partition, ...place] = found.slice(1);
  const { record, signal } = condemned.get(`${partition} ${offset}`);
  note("processed", { ...record, deadLetterAt: place.join(" "), isLate: signal.aborted });
});

// These serializers would change any bytes that went through them.
const serializers = { "key.serializer": "json", "value.serializer": "json" };
const producer = new kafka.KafkaProducer(client({ ...setup.producer, ...serializers }));
const leaving = new AbortController();
onLeave(() => leaving.abort());

const run = {
  handler: style === "run" ? work : workThrough,
  options: {
    order,
    concurrency: CONCURRENCY,
    retry: RETRY,
    deadLetter: { producer, topic: condemn },
    signal: leaving.signal,
  },
};
for (const name of plant?.split(",") ?? []) if (order === "key") SERVICE_PLANTS[name]?.(run);

consumer.subscribe([topic], listener);
while (!leaving.signal.aborted) {
  try {
    await consumer[style](run.handler, run.options);
  } catch (error) {
    // A fault may outlast `delivery.timeout.ms`. The record must then come again.
    if (error.code !== "DEAD_LETTER_FAILED") throw error;
    note("run-failed", { message: error.message });
  }
}
await consumer.close(10_000);
await producer.close(5000);
await noteClosed();
