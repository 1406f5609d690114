// One member of the group, as a user would write it.
import { setTimeout as delay } from "node:timers/promises";
import { client, kafka, listener, note, noteClosed, noteCommits, onLeave, setup } from "./actor.mjs";
import { MEMBER_PLANTS } from "./plants.mjs";

const { topic, style, plant } = setup;
const consumer = new kafka.KafkaConsumer(client(setup.consumer));
noteCommits();

async function work({ partition, offset, value }) {
  // Now and then a record takes long enough for a commit, a rebalance or a kill to come in the middle of it.
  if (offset % 200n === 199n) await delay(50);
  note("processed", { partition, offset: Number(offset), value });
}
const handle = MEMBER_PLANTS[plant]?.(work, consumer) ?? work;

const leaving = new AbortController();
const STYLES = {
  run: () => consumer.run(handle, { signal: leaving.signal }),
  async iterate() {
    for await (const record of consumer) await handle(record);
  },
  async poll() {
    for (;;) for (const record of await consumer.poll(1000)) await handle(record);
  },
};
onLeave(() => (style === "run" ? leaving.abort() : consumer.wakeup()));

consumer.subscribe([topic], listener);
try {
  await STYLES[style]();
} catch (error) {
  if (error.code !== "WAKEUP") throw error;
}
await consumer.close(10_000);
await noteClosed();
